//! A PTX file as the rules see it.

use cuda_lsp_model::Matrix;
use cuda_lsp_syntax::ptx::Module;

use super::header::Header;
use super::refused_forms::{RefusedForm, refused_forms};

pub(crate) struct PtxFile<'a> {
    pub module: &'a Module,
    pub text: &'a str,
    pub matrix: &'a Matrix,
    /// `None` without a `.version` and a known `.target`.
    pub header: Option<Header>,
    pub refused_forms: Vec<RefusedForm>,
}

impl<'a> PtxFile<'a> {
    pub fn new(module: &'a Module, text: &'a str, matrix: &'a Matrix) -> Self {
        let header = Header::of(module);
        let refused_forms = header.as_ref().map_or(Vec::new(), |header| refused_forms(module, text, header, matrix));
        Self { module, text, matrix, header, refused_forms }
    }
}
