//! `guard-suspect`: a condition on a version macro that no included header defines, or on a misspelt one.

use cuda_lsp_model::header_macros::HeaderMacro;
use cuda_lsp_model::{Certainty, Finding, Misspelling, Presence, Release, Span};
use cuda_lsp_syntax::preprocess::{Arm, Conditional, Language, Unit, Word};

use super::suspect::suspect;
use cuda_lsp_semantics::Semantics;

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

pub(super) fn check(file: &Semantics) -> Vec<Finding> {
    let unit = file.unit();
    let mut findings = Vec::new();
    for conditional in file.visit().conditionals.iter().filter(|found| found.presence.is_possible()) {
        for (position, arm) in conditional.arms.iter().enumerate() {
            let mut names = unit.names_behind(arm);
            names.sort();
            names.dedup();
            let asks_if_defined = names.iter().any(|name| name == "defined");
            for name in names.iter().filter(|name| !unit.has_macro(name)) {
                let written = arm.condition.iter().find(|word| word.text == *name);
                // A macro's text counts for nothing where the condition only asks whether that macro is defined.
                if written.is_some() || !asks_if_defined {
                    let operand = Operand { unit, conditional, position, name, written };
                    findings
                        .extend(operand.misspelt().or_else(|| operand.retired()).or_else(|| operand.not_included()));
                }
            }
        }
    }
    findings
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
        let is_read = self.conditional.arms[..self.position]
            .iter()
            .take(MOST_EARLIER_ARMS)
            .fold(self.conditional.presence.clone(), |rest, earlier| rest.and_not(&earlier.presence));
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
        Some(suspect(&self.span(), message, None))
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
