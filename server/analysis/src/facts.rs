//! What the rules read: one file, as one matrix compiles it.

use std::sync::Arc;

use cuda_lsp_model::Matrix;
use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::cuda::Program;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Headers, Options, Reading, Unit};

use crate::api::{self, ApiUse};

#[derive(Clone)]
pub struct Input<'a> {
    /// The file that the unit starts from.
    pub source: Arc<Source>,
    /// The reading of one of its headers that is to be analysed in its stead.
    pub focus: Option<&'a Reading>,
    pub options: &'a Options,
    pub headers: &'a dyn Headers,
    pub index: &'a ApiIndex,
}

pub(crate) struct Facts<'a> {
    pub program: Program<'a>,
    pub matrix: &'a Matrix,
    pub api_uses: Vec<ApiUse<'a>>,
}

impl<'a> Input<'a> {
    pub fn unit(&self, matrix: &'a Matrix) -> Result<Unit<'a>, Refusal> {
        Unit::read(self.source.clone(), matrix, self.index, self.options, self.headers)
    }

    pub(crate) fn facts<'m>(&self, matrix: &'m Matrix) -> Result<Facts<'m>, Refusal>
    where
        'a: 'm,
    {
        let input: &Input<'m> = self;
        Facts::of(input.unit(matrix)?, self.focus)
    }
}

impl<'a> Facts<'a> {
    pub fn of(mut unit: Unit<'a>, focus: Option<&Reading>) -> Result<Self, Refusal> {
        let (matrix, visit) =
            (unit.matrix, focus.map_or(Ok(0), |reading| unit.focus(reading).ok_or(Refusal::Changed))?);
        let program = Program::new(unit, visit)?;
        Ok(Facts { api_uses: api::uses(&program), program, matrix })
    }
}

impl Facts<'_> {
    pub fn text(&self) -> &str {
        &self.program.source().text
    }

    /// ` (through `MACRO`)` for a token that a macro's body holds.
    pub fn through(&self, token: usize) -> String {
        let token = &self.program.code.tokens[token];
        if token.is_from_macro { format!(" (through `{}`)", &self.text()[token.span.clone()]) } else { String::new() }
    }
}
