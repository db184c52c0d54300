//! The command line.

mod api;
mod changelog;
mod check;
mod crawl;
mod doctor;
mod explain;
mod init;
mod kernel;
mod options;
mod render;
mod requires;
mod scan;
mod toolkit;

use std::io::Write;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use cuda_lsp_syntax::limits::STACK_BYTES;
use indicatif::{ProgressBar, ProgressStyle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Clean = 0,
    Failed = 1,
    NotDone = 2,
}

/// Checks CUDA C++ and PTX against every toolkit and GPU that you ship to.
#[derive(Parser)]
#[command(name = "cuda-lsp", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: Serve,
}

#[derive(clap::Args)]
struct Serve {
    /// Speak the protocol on standard input and output, which is the only way
    #[arg(long)]
    stdio: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the language server (the default)
    Serve(Serve),
    /// Check files and folders
    Check(check::Arguments),
    /// Show when API names came, changed and left
    Api(api::Arguments),
    /// Extend the API index from NVIDIA's documentation
    #[command(subcommand)]
    Index(crawl::Command),
    /// List the GPU code in built binaries, and say whether it runs on a GPU
    Scan(scan::Arguments),
    /// Table a kernel's registers, spills and occupancy under other launch bounds
    Tune(kernel::Tune),
    /// Print a kernel's PTX or SASS with its source lines, or its register pressure
    Show(kernel::Show),
    /// List or install CUDA toolkits
    #[command(subcommand)]
    Toolkit(toolkit::Command),
    /// Show the toolkits, GPUs and settings in effect, and what is wrong with them
    Doctor(doctor::Arguments),
    /// Write cuda-lsp.toml from what the project already declares
    Init(init::Arguments),
    /// Describe a rule, or list them all
    Explain(explain::Arguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the JSON schema of cuda-lsp.toml
    Schema,
    #[command(hide = true, name = cuda_lsp_toolchain::gpu::PROBE_COMMAND)]
    ProbeGpu,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    let command = arguments.command.unwrap_or(Command::Serve(arguments.serve));
    if !matches!(command, Command::Api(_) | Command::Explain(_) | Command::ProbeGpu) {
        clean_up_on_signal()?;
    }
    if matches!(command, Command::Serve(_) | Command::Check(_) | Command::Scan(_) | Command::Tune(_)) {
        rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global()?;
    }
    match command {
        Command::Serve(_) => crate::lsp::serve(),
        Command::Check(arguments) => check::run(arguments),
        Command::Api(arguments) => api::run(arguments),
        Command::Index(command) => crawl::run(command),
        Command::Scan(arguments) => scan::run(arguments),
        Command::Tune(arguments) => kernel::tune(arguments),
        Command::Show(arguments) => kernel::show(arguments),
        Command::Toolkit(command) => toolkit::run(command),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Init(arguments) => init::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "cuda-lsp", &mut script);
            print(&String::from_utf8(script)?).map(|()| Status::Clean)
        }
        Command::Schema => print_json(&schemars::schema_for!(crate::project::config::Settings)).map(|()| Status::Clean),
        Command::ProbeGpu => print(&cuda_lsp_toolchain::gpu::ask_driver()).map(|()| Status::Clean),
    }
}

/// Compilers run in process groups of their own, which the terminal's signal does not reach.
fn clean_up_on_signal() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    std::thread::spawn(move || {
        if runtime.block_on(signal()).is_ok() {
            cuda_lsp_toolchain::process::stop_all();
            std::process::exit(Status::NotDone as i32);
        }
    });
    Ok(())
}

#[cfg(unix)]
async fn signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    tokio::select! {
        result = tokio::signal::ctrl_c() => result,
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
async fn signal() -> std::io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Without characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// Unlike `println!`, it does not panic when the reader has gone.
fn print(text: &str) -> Result<()> {
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Ok(write!(std::io::stdout().lock(), "{}{end}", printable(text))?)
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout().lock(), "{}", serde_json::to_string_pretty(value)?)?)
}

/// Columns padded to their widest cell.
fn columns(rows: &[Vec<String>]) -> String {
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(|at| rows.iter().filter_map(|row| Some(row.get(at)?.chars().count())).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:<width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
            + "\n"
    };
    rows.iter().map(line).collect()
}

/// On standard error, and only if that is a terminal.
fn progress(length: usize, verb: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:24} {pos}/{len} {wide_msg}").expect("a valid template");
    ProgressBar::new(length as u64).with_style(style).with_prefix(verb).with_finish(indicatif::ProgressFinish::AndClear)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum TextOrJson {
    #[default]
    Text,
    Json,
}
