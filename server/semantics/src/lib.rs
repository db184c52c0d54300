//! What CUDA C++ means in each cell of a matrix: names, types, values and reach. No I/O.
//!
//! Rules ask [`Semantics`] for the toolkit's names, the device features and the launches of a file. It finds the few
//! items that bear on these, walks each once for every group of cells that see it alike, and gathers what the walks
//! come across. Whatever it cannot tell is unknown, and what is unknown is never certain.

mod api_uses;
mod arithmetic;
mod bearing;
mod callers;
mod catalog;
mod clauses;
mod device_uses;
mod entities;
mod extract;
mod feature;
mod flow;
mod gpu_guards;
mod history;
mod kept;
mod kernel_needs;
mod kernel_records;
mod kernels;
mod lack;
mod library_names;
mod needed;
mod numbers;
mod program;
mod qualified;
mod relevance;
mod semantics;
mod sighting;
mod standard;
mod survey;
mod toolkit;
mod types;
mod values;
mod variables;
mod view;
mod walk;

pub use api_uses::{ApiCall, ApiUse, CallArgument};
pub use catalog::Catalog;
pub use device_uses::{DeviceUse, FeatureMention};
pub use extract::{Body, Selection};
pub use feature::Feature;
pub use history::has_several_signatures;
pub use kept::{Aside, Kept};
pub use kernel_needs::{BoundsUse, OptIn, StatusUse, TemplateUse};
pub use kernel_records::{
    Argument, BoundsSite, Callee, Candidate, FunctionSite, Guard, LaunchSite, Mention, MentionKind,
};
pub use relevance::Purpose;
pub use semantics::{FunctionKind, Semantics};
