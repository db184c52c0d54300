//! A header is checked in each way in which it is included.
