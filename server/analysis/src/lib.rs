//! Facts and the model to findings, hovers, hints and fixes. No I/O.

mod api;
pub mod build_files;
mod cuda;
mod device;
mod facts;
mod guards;
pub mod hover;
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
pub use facts::Input;
pub use guards::BUILD_STOPS_HERE;
