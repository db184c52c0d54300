//! `cuda-lsp`: the language server and the command line.

mod cli;
mod lsp;

use std::process::ExitCode;

use clap::Parser;
use cuda_lsp_syntax::limits::STACK_BYTES;

/// The analysis makes many small values. With the system's allocator, that took a fifth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[expect(unsafe_code, reason = "tree-sitter takes its allocator as C functions")]
fn share_allocator_with_parsers() {
    use libmimalloc_sys::{mi_calloc, mi_free, mi_malloc, mi_realloc};
    let allocator = tree_sitter::Allocator { malloc: mi_malloc, calloc: mi_calloc, realloc: mi_realloc, free: mi_free };
    // SAFETY: these belong together and behave as libc's do, and no other thread and no parser exists yet.
    unsafe { tree_sitter::set_allocator(Some(allocator)) };
}

fn main() -> ExitCode {
    share_allocator_with_parsers();
    let arguments = cli::Arguments::parse();
    let job = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| cli::run(arguments));
    let status = match job.map(|job| job.join()) {
        Ok(Ok(Ok(status))) => status,
        Ok(Ok(Err(error))) => {
            let is_reader_gone = error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe);
            if !is_reader_gone {
                eprintln!("error: {}", cli::output::printable(&format!("{error:#}")));
            }
            cli::Status::NotDone
        }
        _ => cli::Status::NotDone,
    };
    cuda_lsp_toolchain::process::stop_all();
    ExitCode::from(status as u8)
}
