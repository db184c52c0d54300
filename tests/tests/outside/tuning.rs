//! Launch bounds that `tune` and the report write.
