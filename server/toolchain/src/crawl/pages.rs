//! Reads the site's pages, in the layout used up to 13.2 and in the Sphinx one after it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cuda_lsp_model::Release;
use cuda_lsp_model::api::{CrawledName, Kind, Listing};
use regex::Regex;
use reqwest::Url;
use scraper::{ElementRef, Html, Selector};

fn select(css: &str) -> Selector {
    Selector::parse(css).expect("a valid selector")
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static VERSION_FOLDER: LazyLock<Regex> = LazyLock::new(|| regex(r"/archive/(\d+\.\d+)(?:\.(\d+))?(?:_GA)?(?:/|$)"));
static STATED: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:\bv|(?:API|Toolkit|Documentation|Manual|Release) v?)(\d{1,2}\.\d)\b"));
static MACRO: LazyLock<Regex> = LazyLock::new(|| regex(r"^#\s*define\s+(\w+)"));
static FUNCTION_POINTER: LazyLock<Regex> = LazyLock::new(|| regex(r"\([^()]*\*\s*(\w+)\s*\)\s*\("));
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| regex(r"\b((?:cu|make_cu)\w+)\s*(?:<[^()]*>\s*)?\("));
static LAST_NAME: LazyLock<Regex> = LazyLock::new(|| regex(r"(\w+)\s*(?:\[.*\])?$"));

pub(super) fn is_whole(page: &str) -> bool {
    page.to_ascii_lowercase().contains("</html>")
}

pub(super) fn links(address: &Url, page: &str) -> Vec<Url> {
    let resolve = |link: ElementRef| {
        let mut target = address.join(link.attr("href")?).ok()?;
        target.set_fragment(None);
        target.set_query(None);
        Some(target)
    };
    Html::parse_document(page).select(&select("a[href]")).filter_map(resolve).collect()
}

/// The folder of each release's last update.
pub(super) fn archived_releases(address: &Url, page: &str) -> BTreeMap<Release, Url> {
    let release = |mut link: Url| {
        let path = link.path().to_owned();
        let found = VERSION_FOLDER.captures(&path)?;
        link.set_path(&format!("{}/", path[..found.get(0)?.end()].trim_end_matches('/')));
        let update: u32 = found.get(2).map_or(Some(0), |update| update.as_str().parse().ok())?;
        Some((found[1].parse().ok()?, update, !path.contains("_GA"), link))
    };
    let mut found: Vec<(Release, u32, bool, Url)> = links(address, page).into_iter().filter_map(release).collect();
    found.sort();
    found.into_iter().map(|(release, .., folder)| (release, folder)).collect()
}

pub(super) fn stated_release(page: &str) -> Option<Release> {
    let html = Html::parse_document(page);
    let text = |css: &str| html.select(&select(css)).flat_map(|element| element.text()).collect::<Vec<_>>().join(" ");
    ["title, #release-info", "body"].iter().find_map(|css| STATED.captures(&text(css))?[1].parse().ok())
}

/// `CUDART_DEVICE` for `group__CUDART__DEVICE.html`.
pub(super) fn group_of(address: &Url) -> Option<String> {
    Some(address.path_segments()?.next_back()?.strip_prefix("group__")?.strip_suffix(".html")?.replace("__", "_"))
}

/// A name with overloads is deprecated only if all of them are.
pub(super) fn add(listing: &mut Listing, name: String, found: CrawledName) {
    listing.entry(name).and_modify(|known| known.deprecated &= found.deprecated).or_insert(found);
}

fn text_of(element: ElementRef) -> String {
    let words = element.text().collect::<String>().replace(['\u{200b}', '¶'], " ");
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn in_old_layout(term: ElementRef) -> Option<(String, Kind)> {
    let text = text_of(term);
    let (name, kind) = match text.split(' ').next()? {
        _ if term.value().has_class("enum-member-name-def", scraper::CaseSensitivity::CaseSensitive) => {
            (text.split([' ', '=']).next()?, Kind::Enumerator)
        }
        "#define" | "#" => (MACRO.captures(&text)?.get(1)?.as_str(), Kind::Macro),
        "typedef" | "enum" => {
            (FUNCTION_POINTER.captures(&text).or_else(|| LAST_NAME.captures(&text))?.get(1)?.as_str(), Kind::Type)
        }
        _ => match FUNCTION_POINTER
            .captures(&text)
            .filter(|found| found.get(0).map(|whole| whole.start()) == text.find('('))
        {
            Some(pointer) => (pointer.get(1)?.as_str(), Kind::Type),
            None => (FUNCTION.captures(&text)?.get(1)?.as_str(), Kind::Function),
        },
    };
    Some((name.to_owned(), kind))
}

fn in_sphinx_layout(term: ElementRef) -> Option<(String, Kind)> {
    let list = ElementRef::wrap(term.parent()?)?;
    let kind = list.value().classes().find_map(|class| match class {
        "function" => Some(Kind::Function),
        "macro" => Some(Kind::Macro),
        "enumerator" => Some(Kind::Enumerator),
        "type" | "enum" | "struct" | "union" => Some(Kind::Type),
        _ => None,
    })?;
    // Where Sphinx cannot parse a declaration, all of it stands in the name's place.
    let name = text_of(term.select(&select(".descname")).next()?);
    let within = (if kind == Kind::Function { &FUNCTION } else { &FUNCTION_POINTER })
        .captures(&name)
        .map(|found| found[1].to_owned());
    Some((within.unwrap_or(name), kind))
}

/// By a mark in its own description, not in that of an enumerator below it.
fn is_deprecated(term: ElementRef) -> bool {
    let Some(description) =
        term.next_siblings().filter_map(ElementRef::wrap).find(|element| element.value().name() == "dd")
    else {
        return false;
    };
    let is_own = |mark: &ElementRef| {
        let mut between =
            mark.ancestors().take_while(|node| node.id() != description.id()).filter_map(ElementRef::wrap);
        !between.any(|element| element.value().classes().any(|class| class == "enumerator" || class == "var"))
    };
    let is_mark = |mark: &ElementRef| {
        mark.value().classes().any(|class| class.starts_with("deprecated")) || text_of(*mark).starts_with("Deprecated")
    };
    description
        .select(&select(".deprecated_header, .deprecated, dt, .admonition-title"))
        .filter(is_own)
        .any(|mark| is_mark(&mark))
}

/// `None` unless the page is whole and in a known layout.
pub(super) fn declarations(page: &str, group: &str) -> Option<Listing> {
    let html = Html::parse_document(page);
    let layout = select("dt.description, .cppModule, .apiRef, dt.sig, script[src*='doctools']");
    html.select(&layout).next().filter(|_| is_whole(page))?;
    let mut listing = Listing::new();
    for term in html.select(&select("dt.description, .enum-member-name-def, dt.sig")) {
        let found = if term.value().classes().any(|class| class == "sig") {
            in_sphinx_layout(term)
        } else {
            in_old_layout(term)
        };
        if let Some((name, kind)) =
            found.filter(|(name, _)| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        {
            add(&mut listing, name, CrawledName { kind, group: group.to_owned(), deprecated: is_deprecated(term) });
        }
    }
    Some(listing)
}
