//! From what the code means to findings, hovers, hints and fixes. No I/O.
//!
//! Each rule is one file in [`rules`]. The modules beside it hold what several rules share, and run the rules.

mod allowances;
mod annotations;
mod api;
mod arch_standing;
pub mod build_files;
mod build_requests;
mod check;
mod conditions;
mod cuda;
mod cuda_report;
mod failure;
mod findings;
pub mod hover;
mod included;
mod input;
pub mod kernels;
mod language;
mod later_releases;
mod line_cells;
pub mod markdown;
mod missing_feature;
pub mod names;
mod polyfills;
pub mod ptx;
pub mod requires;
pub mod rules;
mod statement;
pub mod suppress;
pub mod targets;
pub mod typing;
mod undeclared;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod testing_builds;

pub use annotations::Hint;
pub use cuda::{analyze_cuda, analyze_cuda_and, analyze_readings};
pub use cuda_lsp_semantics::Purpose;
pub use cuda_report::CudaReport;
pub use input::Input;
pub use line_cells::LineCells;
pub use rules::ruled_out::BUILD_STOPS_HERE;
