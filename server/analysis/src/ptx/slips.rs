//! `ptx-syntax`: a missing semicolon or brace.

use cuda_lsp_model::{Edit, Finding, Fix, Rule, Severity};
use cuda_lsp_syntax::ptx::{Module, Offsets, Slip};

/// Text that is no PTX at all would have one on every line.
const MOST: usize = 50;

pub(super) fn check(module: &Module, text: &str) -> Vec<Finding> {
    let finding = |(slip, at): &(Slip, Offsets)| {
        let say = |message: String| Finding::new(Rule::PtxSyntax, Severity::Error, at.span(), message);
        match slip {
            Slip::NoSemicolon => say("This statement does not end with `;`.".to_owned()).with_fixes([Fix {
                title: "Add the `;`".to_owned(),
                edits: vec![Edit::insert(at.span().end, ";")],
                mechanical: false,
            }]),
            Slip::StrayBrace => say("This `}` closes nothing.".to_owned()),
            Slip::OpenBody => say(format!("The body of `{}` lacks a `}}`.", at.of(text))),
        }
    };
    module.slips.iter().filter(|_| module.is_whole()).take(MOST).map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::super::check_marked;

    #[test]
    fn each_slip_shows_where_it_is_and_the_rest_is_read() {
        check_marked(
            "12.9",
            "
            .version 8.0
            .target sm_80
            .global .b64 table[2] = { (.s64) 1,
              2 };
            .entry open() { ret;
            //     ^^^^ error: ptx-syntax
            .entry k() {
              .reg .b32 r
            //^^^^^^^^^^^ error: ptx-syntax
              mov.b32 r, 1
            //^^^^^^^^^^^^ error: ptx-syntax
              add.s32 r,
                r, r;
            } }
            //^ error: ptx-syntax",
        );
    }

    #[test]
    fn text_for_the_preprocessor_is_not_judged() {
        check_marked("12.9", ".version 8.0\n.target sm_80\n# if X\n.entry k() {\n#else\n.entry k() {\n#endif\n}");
    }
}
