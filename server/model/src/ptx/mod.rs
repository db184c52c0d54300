//! PTX's instructions, and the targets and versions that have them.

mod forms;
mod lenient;
mod manual;
mod mnemonic;
mod modifiers;
mod support;

pub use forms::{modifiers_of, support_of, target_versions};
pub use lenient::Leniency;
pub use manual::{ManualEntry, declaration, manual, manual_entry, named_lists};
pub use mnemonic::type_bits;
pub use modifiers::{DECLARED_TYPES, describe_modifier};
pub use support::{Support, VersionRange, targets_text};
