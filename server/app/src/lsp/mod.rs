//! The language server. No other module knows the protocol.

mod actions;
mod ageing;
mod buffer;
mod capabilities;
mod commands;
mod compiling;
mod diagnostics;
mod document;
mod following;
mod handlers;
mod hints;
mod hover;
mod inputs;
mod kernels;
mod lenses;
mod positions;
mod progress;
mod ptx;
mod report;
mod semantic_tokens;
mod server;
mod settings;
mod status;
mod transport;
mod wire;

pub use transport::serve;
