use cuda_lsp_model::includes::{Declarers, Reach, Releases, releases_read};
use cuda_lsp_model::{Finding, Matrix, Rule};
use cuda_lsp_semantics::Semantics;

use crate::api::add_include;
use crate::check::Check;
use crate::failure::{Cause, Failure};
use crate::undeclared::{Undeclared, undeclared};

pub const RULE: Rule = Rule::named("missing-include");

pub(super) const MANUAL: &str = r"
A name that comes only through another header, which does not include the name's own in some targeted release.

The first use of each name is reported, and the fix adds the `#include`. It is a warning for a name of the standard
library, such as `FLT_MAX`, since another host compiler's headers may bring that along, and where the file includes a
header that was not found.

```cuda fails
// cuda-lsp check --cuda 12.1..12.9
#include <thrust/sort.h>
int one() { return *thrust::make_constant_iterator(1); }
```

```cuda fixed
// cuda-lsp check --cuda 12.1..12.9
#include <thrust/sort.h>
#include <thrust/iterator/constant_iterator.h>
int one() { return *thrust::make_constant_iterator(1); }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn cuda(&self, file: &Semantics, findings: &mut Vec<Finding>) {
        findings.extend(undeclared(file).iter().filter_map(|name| finding(file, name)));
    }
}

fn finding(file: &Semantics, undeclared: &Undeclared) -> Option<Finding> {
    let Undeclared { name, token, through, brought, declarers, .. } = undeclared;
    let (matrix, span) = (file.matrix(), file.code().tokens[*token].span());
    let mut failure = Failure::of(matrix, &undeclared.fails, Cause::Release)?;
    let mut message = format!(
        "`{name}`{} is not declared in CUDA {} ({}): `<{through}>` brings it along only in {brought}.",
        file.through(*token),
        matrix.releases_text(&failure.cells),
        matrix.target_text()
    );
    let lasting = lasting_header(matrix, declarers);
    message.extend(lasting.or(declarers.to_include.first().copied()).map(|header| format!(" Include `<{header}>`.")));
    let doubt = match () {
        () if undeclared.may_come_from_elsewhere => Some("a header that was not read may declare it"),
        () if declarers.is_standard => Some("the host compiler's own headers may declare it"),
        () => None,
    };
    message.extend(doubt.map(|reason| failure.doubt_since(reason)));
    // Whether a release that was not read has the toolkit's header is not known.
    let mechanical = declarers.is_standard || matrix.releases().iter().all(|release| releases_read().contains(release));
    let fix = lasting.and_then(|header| add_include(file, span.start, header, mechanical));
    Some(failure.finding(RULE, span, message).with_fixes(fix))
}

/// A header that every targeted release has, and that declares the name in those that have it.
fn lasting_header(matrix: &Matrix, declarers: &Declarers) -> Option<&'static str> {
    let targeted = Releases::such_that(|release| matrix.releases().contains(&release));
    let will_do = |reach: &Reach| {
        let undeclared = (targeted & declarers.releases()).without(reach.declares(declarers));
        targeted.without(reach.start.releases).is_empty() && undeclared.is_empty()
    };
    declarers.to_include.iter().copied().find(|header| Reach::of(header).is_some_and(|reach| will_do(&reach)))
}

#[cfg(test)]
mod tests {
    use cuda_lsp_model::apply_edits;

    use crate::testing::{analyze, check_marked};

    const USE: &str = "int one() { return *thrust::make_constant_iterator(1) + *thrust::make_constant_iterator(0); }\n";
    const MARK: &str = "//                          ^^^^^^^^^^^^^^^^^^^^^^";

    #[test]
    fn the_first_use_fails_where_no_header_brings_the_name() {
        check_marked("12.1..12.9 sm_80", &format!("#include <thrust/sort.h>\n{USE}{MARK} error: missing-include"));
        check_marked("12.9 sm_80", &format!("#include <thrust/sort.h>\n{USE}"));
        let with_unknown =
            format!("#include <torch/all.h>\n#include <thrust/sort.h>\n{USE}{MARK} warning: missing-include");
        check_marked("12.1..12.9 sm_80", &with_unknown);
        let others = "#include <gtest/gtest.h>\n#include <omp.h>\n#include <sys/mman.h>\n#include <thrust/sort.h>";
        check_marked("12.1..12.9 sm_80", &format!("{others}\n{USE}{MARK} error: missing-include"));
    }

    #[test]
    fn a_standard_name_only_may_be_missing() {
        let code = "#include <cub/cub.cuh>\nfloat most = FLT_MAX;\n";
        check_marked("12.9 sm_80", &format!("{code}//           ^^^^^^^ warning: missing-include"));
        for before in ["#include <float.h>", "#include <torch/all.h>", "const float FLT_MAX = 1;"] {
            check_marked("12.9 sm_80", &format!("{before}\n{code}"));
        }
    }

    #[test]
    fn the_include_goes_where_it_holds_for_the_use() {
        let fixed = |text: &str| apply_edits(text, &analyze("12.1..12.9 sm_80", text).findings[0].fixes[0].edits);
        let rest = "#ifdef LOG\r\n#include <cstdio>\r\n#endif\r\nextern \"C\" {\r\n#include <time.h>\r\n}\r\nfloat most = FLT_MAX;";
        assert_eq!(
            fixed(&format!("#include <cub/cub.cuh> // all\r\n{rest}")),
            format!("#include <cub/cub.cuh> // all\r\n#include <cfloat>\r\n{rest}")
        );
    }
}
