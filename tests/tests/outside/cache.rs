//! The compile cache gives no result that a compile would not.
