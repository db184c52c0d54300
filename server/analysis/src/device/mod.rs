//! What device code needs of a GPU and a toolkit, and how surely a kernel gets to it.

mod conditions;
mod feature;
mod lacking;
mod needs;
mod reach;

use crate::CudaReport;
use crate::facts::Facts;
use crate::hover::Subject;
pub(crate) use conditions::Conditions;
pub(crate) use feature::Feature;
pub(crate) use lacking::check;
pub(crate) use needs::Need;
use reach::Reach;

/// The file's needs, with `fails` lowered to how surely a kernel gets to each.
pub(crate) fn needs(facts: &Facts) -> Vec<Need> {
    let mut needs = needs::of_file(&facts.program);
    if needs.iter().any(|need| need.fails.is_possible()) {
        let reach = Reach::of(&facts.program);
        for need in needs.iter_mut().filter(|need| need.fails.is_possible()) {
            let reached = need.token.map_or(facts.matrix.everywhere(), |token| reach.at(token));
            need.fails = need.fails.and(&reached).or(&need.fails_unreached);
        }
    }
    needs
}

pub(crate) fn annotate(facts: &Facts, needs: &[Need], report: &mut CudaReport) {
    let is_written_here =
        |need: &&Need| need.through.is_none() && need.token.is_none_or(|t| !facts.program.code.tokens[t].is_from_macro);
    report.subjects.extend(needs.iter().filter(is_written_here).map(|need| {
        let subject = match &need.feature {
            Feature::Instruction(mnemonic, _) => Subject::Instruction(mnemonic.clone()),
            Feature::Builtin(overloads) => Subject::Builtin(overloads[0].name),
        };
        (need.span.clone(), subject)
    }));
}
