//! Crawls the runtime and driver manuals on NVIDIA's site into an extension of the API index.

mod client;
mod options;
mod pages;
pub mod store;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use cuda_lsp_model::Release;
use cuda_lsp_model::api::{ApiIndex, Kind, Library, Listing};
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::Url;

use client::Client;
pub use options::{Event, Options};

pub const NVIDIA: &str = "https://docs.nvidia.com/cuda/";

#[derive(Default)]
pub struct Outcome {
    /// Only manuals that were read whole.
    pub listings: BTreeMap<(Library, Release), Listing>,
    pub failures: Vec<String>,
}

pub async fn crawl(options: &Options, report: &dyn Fn(Event)) -> Result<Outcome> {
    let client = Client::new(options, report)?;
    let mut outcome = Outcome::default();
    let archive = client.base.join("archive/")?;
    let (address, page) = client.fetch(&archive).await.context("cannot read the list of releases")?;
    let mut sites = pages::archived_releases(&address, &page);
    sites.retain(|_, site| client.is_inside(site));
    match newest_release(&client, options.libraries[0]).await {
        Ok(Some(release)) => drop(sites.entry(release).or_insert(client.base.clone())),
        Ok(None) => {}
        Err(error) => outcome.failures.push(format!("the newest release: {error:#}")),
    }
    sites.retain(|release, _| options.releases.is_none_or(|range| range.contains(*release)));
    ensure!(!sites.is_empty(), "{archive} lists no such release");
    report(Event::Planned(sites.len() * options.libraries.len()));
    let index = ApiIndex::default();
    for (release, site) in &sites {
        for &library in &options.libraries {
            match read_manual(&client, site, library, *release, &index, options.concurrency).await {
                Ok(listing) => drop(outcome.listings.insert((library, *release), listing)),
                Err(error) => outcome.failures.push(format!("the {library} manual of {release}: {error:#}")),
            }
            report(Event::Finished(library, *release));
        }
    }
    Ok(outcome)
}

/// The release that lies outside the archive. A mirror may lack it.
async fn newest_release(client: &Client<'_>, library: Library) -> Result<Option<Release>> {
    match client.fetch(&client.base.join(&format!("{}/index.html", library.manual()))?).await {
        Ok((address, page)) => {
            pages::stated_release(&page).map(Some).with_context(|| format!("{address} does not state its release"))
        }
        Err(error) if error.is::<client::NotFound>() => Ok(None),
        Err(error) => Err(error),
    }
}

/// The group pages that a manual's index links to, itself or through its list of modules.
async fn group_pages(client: &Client<'_>, manual: &Url, release: Release) -> Result<Vec<Url>> {
    let links = |address: &Url, page: &str| {
        let mut links = pages::links(address, page);
        links.retain(|link| {
            client.is_inside(link)
                && link
                    .path()
                    .contains(&format!("/{}", manual.path_segments().into_iter().flatten().rev().nth(1).unwrap_or("")))
        });
        ensure!(pages::is_whole(page) && !links.is_empty(), "{address} is not a page of the manual");
        Ok(links)
    };
    let mut found = client.read(&manual.join("index.html")?, release, links).await?;
    let lists: Vec<Url> = found
        .iter()
        .filter(|link| link.path().ends_with("/modules.html") || link.path().ends_with("/apis.html"))
        .cloned()
        .collect();
    for list in lists {
        found.extend(client.read(&list, release, links).await?);
    }
    found.retain(|link| pages::group_of(link).is_some());
    found.sort();
    found.dedup();
    ensure!(!found.is_empty(), "{manual} links to no group page");
    Ok(found)
}

async fn read_manual(
    client: &Client<'_>,
    site: &Url,
    library: Library,
    release: Release,
    index: &ApiIndex,
    concurrency: usize,
) -> Result<Listing> {
    let pages = group_pages(client, &site.join(&format!("{}/", library.manual()))?, release).await?;
    let declarations = |address: &Url, page: &str| {
        let group = pages::group_of(address).unwrap_or_default();
        let names = pages::declarations(page, &group)
            .with_context(|| format!("{address} is cut short, or in a layout that we do not know"))?;
        let is_expected = |entry: &cuda_lsp_model::api::Entry| {
            entry.group == group && entry.kind != Kind::Field && entry.status_at(release).is_present()
        };
        if names.is_empty() && index.entries().any(is_expected) {
            bail!("{address} declares nothing, though its group has names");
        }
        Ok(names)
    };
    let groups: Vec<Listing> = stream::iter(&pages)
        .map(|page| client.read(page, release, declarations))
        .buffered(concurrency)
        .try_collect()
        .await?;
    let mut listing = Listing::new();
    for (name, found) in groups.into_iter().flatten() {
        pages::add(&mut listing, name, found);
    }
    ensure!(!listing.is_empty(), "it declares nothing");
    Ok(listing)
}
