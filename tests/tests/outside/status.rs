//! Status 0 means that all that was asked for was checked.
