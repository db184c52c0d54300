use cuda_lsp_model::api::Kind;
use cuda_lsp_model::header_macros::HeaderMacro;
use cuda_lsp_model::{Certainty, Edit, Finding, Fix, Misspelling, Presence, Release, Rule, Severity, Span};
use cuda_lsp_semantics::{ApiUse, Semantics};
use cuda_lsp_syntax::preprocess::{Arm, Conditional, Language, Unit, Word};

use crate::check::Check;
use crate::conditions::{Comparison, comparisons, compiled_conditionals, is_release_macro};

pub const RULE: Rule = Rule::named("guard-suspect");

pub(super) const MANUAL: &str = r"
An `#if` that cannot mean what it seems to.

It reports a number that is no release's or architecture's, major and minor compared apart, `__CUDA_ARCH__` in a
host function, and a guard that misses by one release the API that it protects.

It also reports a version macro that no included header defines, with the header to include, and a misspelt one such
as `__CUDA_VERSION__` or `CUDA_ARCH`, with the name meant. Both count as 0, as does a macro that a release has
removed. `__CUDACC_VER__` is reported because nvcc refuses to compare it.

```cuda fails
// cuda-lsp check --cuda 11.0..12.4
#if CUDART_VERSION >= 11200
#define HAS_POOLS
#endif
```

```cuda fixed
// cuda-lsp check --cuda 11.0..12.4
#if CUDART_VERSION >= 11020
#define HAS_POOLS
#endif
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn cuda(&self, file: &Semantics, findings: &mut Vec<Finding>) {
        for conditional in compiled_conditionals(file) {
            for (position, arm) in conditional.arms.iter().enumerate() {
                for comparison in comparisons(&arm.condition).filter(|found| !file.unit().has_macro(&found.name.text)) {
                    let wrong_number = wrong_release(&comparison).or_else(|| wrong_arch(&comparison));
                    findings.extend(wrong_number.or_else(|| in_host_code(file, arm, &comparison)));
                }
                findings.extend(major_and_minor(arm));
                check_macro_names(file.unit(), conditional, position, findings);
            }
        }
        for conditional in &file.visit().conditionals {
            findings.extend(conditional.arms.first().and_then(|arm| off_by_one(file, arm)));
        }
    }
}

fn suspect(span: &Span, message: String, replacement: Option<String>) -> Finding {
    let fix = |text: String| Fix {
        title: format!("Replace with {text}"),
        edits: vec![Edit::replace(span.clone(), text)],
        mechanical: false,
    };
    Finding::new(RULE, Severity::Warning, span.clone(), message).with_fixes(replacement.map(fix))
}

fn wrong_release(comparison: &Comparison) -> Option<Finding> {
    let Comparison { name, number, value, .. } = comparison;
    let (major, minor) = match *value {
        _ if !is_release_macro(&name.text) => return None,
        7..=20 => (*value, 0),
        70..=199 => (value / 10, value % 10),
        // A minor of 99 stands for "any release of this major".
        700..=1999 => (value / 100, if value % 10 == 0 { value % 100 / 10 } else { value % 100 }),
        7000..=19_999 if (100..990).contains(&(value % 1000)) => (value / 1000, value % 1000 / 100),
        70_000..=199_999 => {
            (value / 10_000, if value % 1000 == 0 { value % 10_000 / 1000 } else { value % 10_000 / 100 })
        }
        _ => return None,
    };
    let meant = Release::from_macro_value(major * 1000 + minor * 10).filter(|_| minor < 10);
    let advice = meant.map_or(String::new(), |release| format!(" CUDA {release} is {}.", release.macro_value()));
    let message = format!("No release has `{}` {value}: it is 1000 × major + 10 × minor.{advice}", name.text);
    Some(suspect(&number.span, message, meant.map(|release| release.macro_value().to_string())))
}

fn wrong_arch(comparison: &Comparison) -> Option<Finding> {
    let meant = match comparison.value {
        _ if comparison.name.text != "__CUDA_ARCH__" => return None,
        value @ 20..=99 => value * 10,
        value @ 3000..=13_000 if value % 100 == 0 => value / 10,
        _ => return None,
    };
    let message =
        format!("`__CUDA_ARCH__` is {meant} for sm_{}, so no architecture is near {}.", meant / 10, comparison.value);
    Some(suspect(&comparison.number.span, message, Some(meant.to_string())))
}

fn in_host_code(file: &Semantics, arm: &Arm, comparison: &Comparison) -> Option<Finding> {
    if comparison.name.text != "__CUDA_ARCH__" || file.unit().options.language != Language::Cuda {
        return None;
    }
    let code = file.code();
    let next = code.tokens.partition_point(|token| token.span().start < arm.directive.start);
    let function = file.function_at(next).filter(|function| function.is_host_only)?;
    let body = Some(function.body).filter(|body| (body.start + 1..body.end).contains(&next))?;
    // Code that also tests whether it is defined knows of the host pass, and a lambda may be device code.
    let is_aware = arm.condition.iter().any(|word| word.text == "defined") && arm.presence.cells()[0].is_possible();
    let has_lambda = body.take(20_000).any(|at| {
        code.text(at) == "__device__" || code.text(at) == "[" && matches!(code.text(at + 1), "=" | "&" | "]")
    });
    let name = function.name;
    let message = format!(
        "`{name}` is host code, where `__CUDA_ARCH__` is never defined. Ask the device at run time, with `cudaDeviceGetAttribute`."
    );
    (!is_aware && !has_lambda).then(|| suspect(&comparison.name.span, message, None))
}

/// `MAJOR >= 12 && MINOR >= 4` is false for 13.0.
fn major_and_minor(arm: &Arm) -> Option<Finding> {
    const MAJOR: &str = "__CUDACC_VER_MAJOR__";
    const MINOR: &str = "__CUDACC_VER_MINOR__";
    let all: Vec<Comparison> = comparisons(&arm.condition).collect();
    let at = all.iter().position(|comparison| comparison.name.text == MAJOR)?;
    let (major, minor) = (&all[at], all.get(at + 1).filter(|next| next.name.text == MINOR)?);
    // A second test of the major may cover the later releases.
    if all[at + 1..].iter().any(|other| other.name.text == MAJOR) {
        return None;
    }
    let span = major.span().start..minor.span().end;
    let holds = |text: &str| arm.condition.iter().any(|word| span.contains(&word.span.start) && word.text == text);
    if holds("||") || holds("!") {
        return None;
    }
    let left_out = match (major.operator, minor.operator) {
        (">=", ">=") if minor.value > 0 => format!("{}.0", major.value + 1),
        (">=", ">") => format!("{}.0", major.value + 1),
        ("<=", "<=" | "<") if minor.value < 8 => format!("{}.8", major.value - 1),
        _ => return None,
    };
    let version = major.value.saturating_mul(1000).saturating_add(minor.value.saturating_mul(10));
    let replacement = format!("CUDART_VERSION {} {version}", minor.operator);
    let message = format!(
        "Major and minor are compared apart, so this is false for CUDA {left_out}. Compare one number: `{replacement}`."
    );
    let has_parentheses = holds("(") || holds(")");
    Some(suspect(&span, message, (!has_parentheses).then_some(replacement)))
}

/// A guard that misses, by one release, the release that brought or took what it protects.
fn off_by_one(file: &Semantics, arm: &Arm) -> Option<Finding> {
    let guard = only_release_bound(arm)?;
    let is_lower_bound = guard.operator.starts_with('>');
    let admits = |release: Release| match guard.operator {
        ">=" => release.macro_value() >= guard.value,
        ">" => release.macro_value() > guard.value,
        "<=" => release.macro_value() <= guard.value,
        _ => release.macro_value() < guard.value,
    };
    let releases = file.index().releases();
    // The first release on the newer side of the guard.
    let edge = releases.iter().position(|release| admits(*release) == is_lower_bound)?;
    let Protected { usage, release: needed } = protected_name(file, arm, is_lower_bound)?;
    let needed_at = releases.iter().position(|release| *release == needed)?;
    if needed_at.abs_diff(edge) != 1 {
        return None;
    }
    let stray = releases[edge.min(needed_at)];
    let is_missing = usage.entry.status_at(stray).missing() > Certainty::No;
    let fails = file.matrix().narrow(&usage.presence, |cell| cell.release == stray && is_missing);
    let (severity, effect) = match (edge < needed_at) == is_lower_bound {
        true if fails.is_possible() => (Severity::Warning, "admits"),
        true => return None,
        // Leaving a release out may be meant, for a fault in it.
        false => (Severity::Info, "leaves out"),
    };
    let (event, operator) = if is_lower_bound { ("came", ">=") } else { ("left", "<") };
    let name = usage.entry.display_name();
    let message = format!("`{name}` {event} in CUDA {needed}, and this guard {effect} {stray}.");
    let has_parentheses = file.source().text[guard.span()].contains(['(', ')']);
    let replacement = (!has_parentheses).then(|| format!("{} {operator} {}", guard.name.text, needed.macro_value()));
    let finding = Finding { severity, ..suspect(&guard.span(), message, replacement) };
    Some(finding.with_cells(file.matrix().cells_at(&fails, Certainty::Maybe)))
}

/// The one `<` or `>` on the release that must hold for the arm to be taken.
fn only_release_bound(arm: &Arm) -> Option<Comparison<'_>> {
    let mut on_release = comparisons(&arm.condition).filter(|comparison| is_release_macro(&comparison.name.text));
    let bound = on_release.next()?;
    let must_hold = arm.condition.iter().all(|word| word.text != "||" && word.text != "!");
    (on_release.next().is_none() && must_hold && bound.operator.contains(['<', '>'])).then_some(bound)
}

/// A name under a guard, and the release that brought or took it.
struct Protected<'a> {
    usage: &'a ApiUse<'a>,
    release: Release,
}

/// The name in the arm that came last or, under an upper bound, that left first.
fn protected_name<'a>(file: &'a Semantics, arm: &Arm, is_lower_bound: bool) -> Option<Protected<'a>> {
    let first = file.api_uses().partition_point(|usage| usage.span.start < arm.body.start);
    let inside = file.api_uses()[first..].iter().take_while(|usage| usage.span.end <= arm.body.end);
    let protected = inside.filter_map(|usage| {
        let release = match is_lower_bound {
            true => usage.entry.introduced().filter(|_| !usage.entry.introduced_or_earlier())?,
            false => usage.entry.removed().filter(|_| !usage.entry.removed_or_earlier())?,
        };
        Some(Protected { usage, release })
    });
    if is_lower_bound { protected.max_by_key(|name| name.release) } else { protected.min_by_key(|name| name.release) }
}

/// Version macros that no included header defines, and misspelt ones.
fn check_macro_names(unit: &Unit, conditional: &Conditional, position: usize, findings: &mut Vec<Finding>) {
    let arm = &conditional.arms[position];
    let mut names = unit.names_behind(arm);
    names.sort();
    names.dedup();
    let asks_if_defined = names.iter().any(|name| name == "defined");
    for name in names.iter().filter(|name| !unit.has_macro(name)) {
        let written = arm.condition.iter().find(|word| word.text == *name);
        // A macro's text counts for nothing where the condition only asks whether that macro is defined.
        if written.is_some() || !asks_if_defined {
            let operand = Operand { unit, conditional, position, name, written };
            let undefined = || operand.not_included().or_else(|| operand.removed());
            findings.extend(operand.misspelt().or_else(|| operand.retired()).or_else(undefined));
        }
    }
}

/// Arms of one `#if` that are searched for a test of whether a macro is defined.
const MOST_EARLIER_ARMS: usize = 64;

/// A name that a condition rests on.
struct Operand<'a> {
    unit: &'a Unit<'a>,
    conditional: &'a Conditional,
    /// Which of its arms.
    position: usize,
    name: &'a str,
    /// `None` if it stands in a macro that the condition uses.
    written: Option<&'a Word>,
}

impl Operand<'_> {
    fn arm(&self) -> &Arm {
        &self.conditional.arms[self.position]
    }

    fn span(&self) -> Span {
        let condition = &self.arm().condition;
        self.written.map_or(condition[0].span.start..condition[condition.len() - 1].span.end, |word| word.span.clone())
    }

    /// Whether this arm or an earlier one asks whether it is defined, and so knows that it may not be.
    fn is_tested(&self) -> bool {
        let tests = |arm: &Arm| {
            let words: Vec<&Word> = arm.condition.iter().filter(|word| word.text != "(").collect();
            words.windows(2).any(|pair| pair[0].text == "defined" && pair[1].text == self.name)
        };
        self.conditional.arms[..=self.position].iter().take(MOST_EARLIER_ARMS).any(tests)
    }

    /// Where the condition is read and the name, as far as anything shows, is not defined.
    fn undefined_cells(&self) -> Presence {
        self.conditional.presence.without(&self.unit.defined_at(self.name, self.arm()))
    }

    /// Where no earlier arm is taken.
    fn where_read(&self) -> Presence {
        let earlier = self.conditional.arms[..self.position].iter().take(MOST_EARLIER_ARMS);
        earlier.fold(self.conditional.presence.clone(), |rest, arm| rest.and_not(&arm.presence))
    }

    fn removed(&self) -> Option<Finding> {
        let (unit, name) = (self.unit, self.name);
        let entry = unit.index.get(name).filter(|entry| entry.kind == Kind::Macro)?;
        let removed = entry.removed().filter(|_| !entry.removed_or_earlier())?;
        let asks_for_version = self.arm().condition.iter().any(|word| word.text.contains("_VER"));
        let is_toolkits = unit.includes_library(entry.library) && !unit.has_own_copy(entry.library);
        if !is_toolkits || asks_for_version || self.is_tested() {
            return None;
        }
        let lacking = unit.matrix.narrow(&self.where_read(), |cell| cell.release >= removed);
        let cells = Some(unit.matrix.cells_at(&lacking, Certainty::Maybe)).filter(|cells| !cells.is_empty())?;
        let message = format!("`{name}` was removed in CUDA {removed}, so it counts as 0 from there on.");
        Some(suspect(&self.span(), message, None).with_cells(cells))
    }

    fn misspelt(&self) -> Option<Finding> {
        let (name, meant) = (self.name, Misspelling::of(self.name)?.meant);
        let message = format!("Nothing defines `{name}`, so it counts as 0. Did you mean `{meant}`?");
        let replacement = self.written.map(|_| meant.to_owned());
        self.undefined_cells().is_possible().then(|| suspect(&self.span(), message, replacement))
    }

    fn retired(&self) -> Option<Finding> {
        if self.name != "__CUDACC_VER__" || self.unit.matrix.newest() < Release::new(9, 0) {
            return None;
        }
        let is_cuda = self.unit.options.language == Language::Cuda;
        // Old code falls back on it in a later arm, and other compilers never get past `defined`.
        let is_read = self.where_read();
        let is_compared = self.arm().condition.iter().any(|word| word.text.contains(['<', '>', '=']));
        let message = "Since CUDA 9.0 `__CUDACC_VER__` is no number, and nvcc refuses to compare it. \
            Use `__CUDACC_VER_MAJOR__` and `__CUDACC_VER_MINOR__`.";
        (is_read.is_possible() && is_compared && (is_cuda || !self.is_tested()))
            .then(|| suspect(&self.span(), message.to_owned(), None))
    }

    fn not_included(&self) -> Option<Finding> {
        let (name, matrix) = (self.name, self.unit.matrix);
        let wanted = HeaderMacro::named(name).filter(|found| found.is_version() && !self.is_tested())?;
        // In a release that has no such macro, counting as 0 is how the guard works.
        let cells = matrix.narrow(&self.undefined_cells(), |cell| wanted.exists_in(cell.release));
        let cells = Some(matrix.cells_at(&cells, Certainty::Maybe)).filter(|cells| !cells.is_empty())?;
        let place = match self.unit.defined_at(name, self.arm()).is_possible() {
            true => format!("here with CUDA {}", matrix.releases_text(&cells)),
            false => "here".to_owned(),
        };
        let unless = if self.unit.options.unread_build.is_some() { " unless your build passes it" } else { "" };
        let header = self.header_to_include();
        let message =
            format!("`{name}` is not defined {place}, so it counts as 0{unless}. Include `<{header}>` first.");
        Some(suspect(&self.span(), message, None).with_cells(cells))
    }

    fn header_to_include(&self) -> &str {
        match self.unit.index.get(self.name).map(|entry| &*entry.header) {
            // It refuses to be included directly.
            Some("cublas_api.h") => "cublas_v2.h",
            Some(header) => header,
            None if self.name.contains("CUDART") => "cuda_runtime_api.h",
            None => "cuda/std/version",
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{analyze, check_marked};

    #[test]
    fn guards_that_cannot_mean_what_they_seem_to() {
        check_marked(
            "12.0..13.0 sm_80",
            r"
            #if CUDART_VERSION >= 11200 || CUDART_VERSION <= 11999 || CUDART_VERSION / 100 > 112
            //                    ^^^^^ warning: guard-suspect
            #elif 80 <= __CUDA_ARCH__
            //    ^^ warning: guard-suspect
            #elif __CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 4
            //    ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ warning: guard-suspect
            #elif __CUDACC_VER_MAJOR__ > 12 || __CUDACC_VER_MAJOR__ >= 12 && __CUDACC_VER_MINOR__ >= 4
            #elif CUDA_VERSION >= 12000
            //    ^^^^^^^^^^^^ warning: guard-suspect
            #endif
            void host() {
            #if __CUDA_ARCH__ >= 800
            //  ^^^^^^^^^^^^^ warning: guard-suspect
            #endif
            }",
        );
    }

    #[test]
    fn a_guard_next_to_the_right_release() {
        check_marked(
            "12.0..13.0 sm_80",
            r"
            void f() {
            #if CUDART_VERSION <= 13000
            //  ^^^^^^^^^^^^^^^^^^^^^^^ warning: guard-suspect
              cudaThreadExit();
            //^^^^^^^^^^^^^^ error: api-removed
            #endif
            #if CUDART_VERSION > 11020
            //  ^^^^^^^^^^^^^^^^^^^^^^ info: guard-suspect
              cudaFreeAsync(0, 0);
            #endif
            }",
        );
    }

    #[test]
    fn a_version_that_no_included_header_defines_counts_as_zero() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            #include <cuda_bf16.h>
            #include <cufft.h>
            #define DRIVER_AT_LEAST(n) (CUDA_VERSION >= n)
            #if CUDA_VERSION / 1000 < 13
            //  ^^^^^^^^^^^^ warning: guard-suspect
            void stop() { cudaThreadExit(); }
            //            ^^^^^^^^^^^^^^ error: api-removed
            #endif
            #if DRIVER_AT_LEAST(12000)
            //  ^^^^^^^^^^^^^^^^^^^^^^ warning: guard-suspect
            #elif CUBLAS_VER_MAJOR > 11 || CUFFT_VERSION > 11000
            //    ^^^^^^^^^^^^^^^^ warning: guard-suspect
            #endif
            #ifndef CUB_VERSION
            #elif CUB_VERSION > 200000
            #endif
            #include <cudaTypedefs.h>
            #if DRIVER_AT_LEAST(12000)
            #endif",
        );
    }

    #[test]
    fn a_misspelt_macro_is_suspect_unless_the_code_means_it() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            #if CUDART_VERISON < 13000
            //  ^^^^^^^^^^^^^^ warning: guard-suspect
            void stop() { cudaThreadExit(); }
            //            ^^^^^^^^^^^^^^ error: api-removed
            #endif
            #ifdef __CUDA_ARCH
            //     ^^^^^^^^^^^ warning: guard-suspect
            #elif __CUDACC_VER__ >= 80000
            //    ^^^^^^^^^^^^^^ warning: guard-suspect
            #endif
            #ifndef CUDA_ARCH
            #error Pass -DCUDA_ARCH
            #endif
            #if CUDA_ARCH >= 800
            #endif",
        );
    }

    #[test]
    fn what_an_unread_header_may_define_makes_no_error() {
        check_marked(
            "12.9..13.0 sm_80",
            r"
            #include <torch/extension.h>
            #if CUDA_VERSION < 13000
            void old() { cudaDeviceProp p; p.clockRate; }
            #else
            void stop() { cudaThreadExit(); }
            //            ^^^^^^^^^^^^^^ warning: api-removed
            #endif
            #if CUDA_ARCH >= 800
            #endif",
        );
    }

    #[test]
    fn the_message_names_the_header_or_the_name_meant() {
        let message = |text: &str| analyze("12.9 sm_80", text).findings.remove(0).message;
        assert!(message("#if CUBLAS_VERSION > 120000\n#endif").ends_with("Include `<cublas_v2.h>` first."));
        assert!(message("#if __CUDA_VERSION__ > 12000\n#endif").ends_with("Did you mean `CUDA_VERSION`?"));
    }
}
