//! A preprocessor that follows every cell of a matrix in one pass.
//!
//! [`Unit::read`] walks the directives of a file and its headers, and keeps the history of every macro.
//! [`Unit::tokens`] then expands any stretch of any of those files, as it stood at that point of the walk.

mod branches;
mod condition;
pub(crate) mod digest;
mod directive;
mod editing;
mod expand;
mod focus;
mod libraries;
mod macros;
mod memo;
mod nv_target;
mod predefined;
mod remembering;
mod ruling_out;
mod shape;
mod stretches;
mod tables;
mod token;
mod trail;
mod unit;
mod unread;
mod value;
mod walk;
mod ways;

#[cfg(test)]
mod tests;

pub use directive::Word;
pub(crate) use directive::{DirectiveKind, Directives, scan_directives};
pub use editing::keeps_directives;
pub use nv_target::{is_dispatch, target_query};
pub use predefined::{is_header_without_cuda, is_standard_header};
pub use token::Token;
pub(crate) use token::{Place, PlaceId, mark_asides, repeated_arms};
pub use trail::{Step, Trail};
pub use unit::{
    Arm, Conditional, Doubt, Headers, Include, Language, Options, PartialDefine, Reading, RuledOut, Start, Unit,
    UnreadBuild, Visit,
};
pub use value::parse_integer;
pub use ways::{Way, directives_digest};
