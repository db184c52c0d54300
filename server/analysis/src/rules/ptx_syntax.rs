use cuda_lsp_model::{Edit, Finding, Fix, Rule, Severity};
use cuda_lsp_syntax::ptx::Slip;

use crate::check::Check;
use crate::ptx::PtxFile;

pub const RULE: Rule = Rule::named("ptx-syntax");

pub(super) const MANUAL: &str = r"
A PTX statement without its `;`, or a brace without its partner.

Other mistakes of syntax, and wrong operands, come from ptxas as `compile-error`.

```ptx fails
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() { ret }
```

```ptx fixed
// cuda-lsp check --cuda 12.9
.version 8.0
.target sm_80
.entry k() { ret; }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn ptx(&self, file: &PtxFile, findings: &mut Vec<Finding>) {
        if !file.module.is_whole() {
            return;
        }
        for (slip, at) in file.module.slips.iter().take(MOST_SLIPS) {
            let error = |message: &str| Finding::new(RULE, Severity::Error, at.span(), message);
            findings.push(match slip {
                Slip::NoSemicolon => {
                    let edits = vec![Edit::insert(at.span().end, ";")];
                    let fix = Fix { title: "Add the `;`".to_owned(), edits, mechanical: false };
                    error("This statement does not end with `;`.").with_fixes([fix])
                }
                Slip::StrayBrace => error("This `}` closes nothing."),
                Slip::OpenBody => error(&format!("The body of `{}` lacks a `}}`.", at.of(file.text))),
            });
        }
    }
}

/// Text that is no PTX at all would have one on every line.
const MOST_SLIPS: usize = 50;

#[cfg(test)]
mod tests {
    use crate::testing::check_marked_ptx;

    #[test]
    fn each_slip_shows_where_it_is_and_the_rest_is_read() {
        check_marked_ptx(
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
        check_marked_ptx("12.9", ".version 8.0\n.target sm_80\n# if X\n.entry k() {\n#else\n.entry k() {\n#endif\n}");
    }
}
