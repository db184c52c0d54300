//! `cuda-lsp index crawl`.

use anyhow::{Context, Result, ensure};
use cuda_lsp_model::api::Library;
use cuda_lsp_model::{ReleaseRange, words};
use cuda_lsp_toolchain::crawl::{self, Event, Options, store};

use super::Status;
use super::output::{print, printable, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Read the runtime and driver manuals, and add what they declare to the index
    Crawl(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these releases: 13.6 or 13.0..
    #[arg(long, value_name = "RANGE")]
    cuda: Option<ReleaseRange>,
    /// Only this manual: runtime or driver
    #[arg(long, value_name = "LIBRARY", value_parser = super::api::parse_library)]
    api_type: Option<Library>,
    /// The folder that holds `archive/`
    #[arg(long, value_name = "URL", default_value = crawl::NVIDIA)]
    base_url: String,
    /// Requests at a time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=32))]
    concurrency: u8,
    /// Neither read nor write the cache of pages
    #[arg(long)]
    no_cache: bool,
    /// Empty the cache of pages first
    #[arg(long)]
    clear_cache: bool,
    /// Name each request
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(Command::Crawl(arguments): Command) -> Result<Status> {
    let libraries = arguments.api_type.map_or(vec![Library::Runtime, Library::Driver], |library| vec![library]);
    ensure!(
        matches!(libraries[0], Library::Runtime | Library::Driver),
        "only the runtime and driver manuals can be crawled"
    );
    // Before the long part: an index that cannot be read cannot be added to.
    store::load()?;
    let cache = cuda_lsp_toolchain::folders::cache().map(|folder| folder.join("pages"));
    if let Some(folder) = cache.as_ref().filter(|folder| arguments.clear_cache && folder.exists()) {
        std::fs::remove_dir_all(folder).with_context(|| format!("cannot empty {}", folder.display()))?;
    }
    let cache = cache.filter(|_| !arguments.no_cache);
    let options = Options {
        base_url: arguments.base_url,
        releases: arguments.cuda,
        libraries,
        concurrency: arguments.concurrency.into(),
        cache,
    };
    let bar = progress(0, "Crawling");
    let report = |event: Event| match event {
        Event::Planned(manuals) => bar.set_length(manuals as u64),
        Event::Fetched(address) if arguments.verbose => bar.suspend(|| eprintln!("GET {address}")),
        Event::Fetched(address) => bar.set_message(address.to_owned()),
        Event::Finished(..) => bar.inc(1),
    };
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(crawl::crawl(&options, &report))?;
    bar.finish_and_clear();
    outcome.failures.iter().for_each(|failure| eprintln!("error: could not read {}", printable(failure)));
    ensure!(!outcome.listings.is_empty(), "no manual could be read, so the index is as it was");
    let (manuals, names) = (outcome.listings.len(), outcome.listings.values().map(|listing| listing.len()).sum());
    let path = store::add(outcome.listings)?;
    print(&format!(
        "Read {} with {} into {}.",
        words::count(manuals, "manual"),
        words::count(names, "declaration"),
        path.display()
    ))?;
    Ok(if outcome.failures.is_empty() { Status::Clean } else { Status::NotDone })
}
