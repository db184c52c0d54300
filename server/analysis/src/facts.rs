//! What the rules read: one file, as one matrix compiles it.

use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::Matrix;
use cuda_lsp_model::api::ApiIndex;
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::cuda::Program;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Headers, Options, Unit};

use crate::api::{self, ApiUse};

pub struct Input<'a> {
    pub source: Arc<Source>,
    /// For a header: source files that may include it. It is read as the widest of them reads it.
    pub includers: Vec<Arc<Source>>,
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
    pub(crate) fn facts<'m>(&self, matrix: &'m Matrix) -> Result<Facts<'m>, Refusal>
    where
        'a: 'm,
    {
        let read = |source: &Arc<Source>| Unit::read(source.clone(), matrix, self.index, self.options, self.headers);
        let mut widest: Option<(usize, Unit, usize)> = None;
        for unit in self.includers.iter().filter_map(|includer| read(includer).ok()) {
            let Some((focus, width)) = width_of(&unit, &self.source.path) else { continue };
            let is_whole = unit.visits[focus].presence == unit.visits[0].presence;
            if widest.as_ref().is_none_or(|(widest, ..)| width > *widest) {
                widest = Some((width, unit, focus));
            }
            if is_whole {
                break;
            }
        }
        let program = match widest {
            Some((_, unit, focus)) => Program::new(unit, focus)?,
            None => Program::new(read(&self.source)?, 0)?,
        };
        Ok(Facts { api_uses: api::uses(&program), program, matrix })
    }
}

fn width_of(unit: &Unit, header: &Path) -> Option<(usize, usize)> {
    let focus = unit.visit_of(header)?;
    Some((focus, unit.visits[focus].presence.cells().iter().map(|cell| *cell as usize).sum()))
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
