//! Generated call sites, fixed and then built and run with both ends of the range.
