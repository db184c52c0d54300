//! The sizes past which input is refused. `docs/limits.md` states them.

pub const CUDA_FILE_BYTES: usize = 16 << 20;
pub const PTX_FILE_BYTES: usize = 256 << 20;
/// Of brackets, of `#if`, of `#include` and of macro arguments, each by itself.
pub const NESTING: usize = 256;
/// Tokens that macros may add to one file.
pub const EXPANDED_TOKENS: usize = 4_000_000;
/// Times that one file may enter a header, counting every header.
pub const INCLUSIONS: usize = 50_000;
/// Enough for recursion down to [`NESTING`] in a debug build.
pub const STACK_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is larger than {} MiB", .0 >> 20)]
    Size(usize),
    #[error("its {0} nest more than {NESTING} deep")]
    Nesting(&'static str),
    #[error("its macros expand to more than {EXPANDED_TOKENS} tokens")]
    Expansion,
    #[error("it enters headers more than {INCLUSIONS} times")]
    Inclusions,
    #[error("the file that included it has changed meanwhile")]
    Changed,
}
