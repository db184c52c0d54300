//! What the editor tells us. No handler awaits before it has changed the state, since they run concurrently.

pub mod documents;
pub mod workspace;
