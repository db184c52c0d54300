//! Facts and the model to findings, hovers, hints and fixes. No I/O.

mod api;
pub mod build_files;
mod cuda;
mod device;
mod guards;
pub mod hover;
mod input;
pub mod kernels;
pub mod markdown;
pub mod ptx;
pub mod requires;
mod severity;
mod statement;
pub mod suppress;
pub mod targets;

#[cfg(test)]
mod testing;

pub use cuda::{CudaReport, Hint, analyze_cuda, analyze_readings};
pub use cuda_lsp_semantics::Purpose;
pub use guards::BUILD_STOPS_HERE;
pub use input::Input;
