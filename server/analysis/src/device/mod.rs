//! What device code needs of a GPU and a toolkit.

mod lacking;

use cuda_lsp_semantics::{Feature, Semantics};

use crate::CudaReport;
use crate::hover::Subject;
pub(crate) use lacking::check;

pub(crate) fn annotate(file: &Semantics, report: &mut CudaReport) {
    for mention in file.feature_mentions() {
        let subject = match mention.feature {
            Feature::Instruction(mnemonic, _) => Subject::Instruction(mnemonic),
            Feature::Builtin(overloads) => Subject::Builtin(overloads[0].name),
        };
        report.subjects.push((mention.span, subject));
    }
}
