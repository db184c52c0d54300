//! The editor shows no result that the text has outgrown.
