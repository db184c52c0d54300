//! Disassembles chosen functions, and finds their spills and their register pressure by source line.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::LazyLock;

use cuda_lsp_model::{Compiled, SourceLine};
use object::{Object, ObjectSymbol};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::workspace::Workspace;
use super::{Artifacts, Failure, Job, ListingLine};
use crate::process::Cancel;

static LOCATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^//## File "(.*?)", line (\d+)"#).expect("a valid pattern"));
static STACK_ACCESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b(STL|LDL)([.\w]*) [^\[]*\[R1(?:\+0x([0-9a-f]+))?\]").expect("a valid pattern"));

/// What one source line costs one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineCost {
    /// Bytes.
    pub spill_stores: u32,
    pub spill_loads: u32,
    /// The most registers alive at once, if that was asked for.
    pub live: u32,
}

/// By mangled name. Pressure takes a second run, since nvdisasm prints life ranges or lines but not both.
pub fn disassemble(
    job: &Job,
    artifacts: &Artifacts,
    functions: &[&str],
    with_pressure: bool,
    cancel: &Cancel,
) -> Result<HashMap<String, Vec<ListingLine>>, Failure> {
    let workspace = Workspace::new()?;
    std::fs::write(workspace.file("unit.cubin"), &artifacts.cubin)?;
    let elf = object::File::parse(&artifacts.cubin[..])
        .map_err(|error| Failure::Other(format!("The cubin cannot be read: {error}.")))?;
    let symbols = elf.symbols().filter(|symbol| symbol.name().is_ok_and(|name| functions.contains(&name)));
    let indexes: Vec<String> = symbols.map(|symbol| symbol.index().0.to_string()).collect();
    if indexes.is_empty() {
        return Ok(HashMap::new());
    }
    let run = |options: &[&str]| {
        let arguments = ["unit.cubin", "-c", "-fun", &indexes.join(",")]
            .into_iter()
            .chain(options.iter().copied())
            .map(str::to_owned)
            .collect();
        let output = job.run(&workspace, job.toolkit.nvdisasm.as_ref(), arguments, cancel)?;
        let failure = || {
            Failure::Other(format!(
                "nvdisasm failed: {}",
                super::messages::shorten(output.text.lines().last().unwrap_or(""))
            ))
        };
        if output.status.success() { Ok(output.text) } else { Err(failure()) }
    };
    let ranges = if with_pressure { run(&["-plr", "-lrm", "count"])? } else { String::new() };
    let mut paths: HashMap<String, PathBuf> = HashMap::new();
    Ok(parse(&run(&["-gi"])?, &ranges, |name| {
        paths.entry(name.to_owned()).or_insert_with(|| artifacts.source_path(name)).clone()
    }))
}

/// Each line with the function that it belongs to.
fn in_functions(output: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut function = "";
    output.lines().map(str::trim).filter_map(move |line| {
        if let Some((name, _)) = line.strip_prefix(".text.").and_then(|rest| rest.split_once(':')) {
            function = name;
        }
        (!function.is_empty()).then_some((function, line))
    })
}

fn address(line: &str) -> Option<&str> {
    line.strip_prefix("/*")?.split_once("*/").map(|(address, _)| address)
}

fn parse(lines: &str, ranges: &str, mut path: impl FnMut(&str) -> PathBuf) -> HashMap<String, Vec<ListingLine>> {
    let count = |line: &str| line.split_once("// |")?.1.split('|').next()?.trim().parse::<u32>().ok();
    let live: HashMap<_, _> =
        in_functions(ranges).filter_map(|(function, line)| Some(((function, address(line)?), count(line)?))).collect();
    let mut listings: HashMap<String, Vec<ListingLine>> = HashMap::new();
    let (mut trail, mut is_trail_used) = (Vec::new(), false);
    for (function, line) in in_functions(lines) {
        let listed = if let Some(found) = LOCATION.captures(line) {
            if std::mem::take(&mut is_trail_used) {
                trail.clear();
            }
            trail.extend(found[2].parse().ok().map(|line| SourceLine { path: path(&found[1]), line }));
            continue;
        } else if let Some(address) = address(line) {
            is_trail_used = true;
            let text = format!("    {}", line.split_whitespace().collect::<Vec<_>>().join(" "));
            ListingLine { text, trail: trail.clone(), live: live.get(&(function, address)).copied() }
        } else if line.ends_with(':') && line.starts_with(['.', '$']) && !line.starts_with(".text") {
            ListingLine { text: line.to_owned(), ..ListingLine::default() }
        } else {
            continue;
        };
        listings.entry(function.to_owned()).or_default().push(listed);
    }
    listings
}

/// Whether it is a store, its offset in the frame, and its bytes.
fn stack_access(line: &ListingLine) -> Option<(bool, u32, u32)> {
    let found = STACK_ACCESS.captures(&line.text)?;
    let widths = [(".128", 16), (".64", 8), ("16", 2), (".U8", 1), (".S8", 1)];
    let bytes = widths.into_iter().find(|(suffix, _)| found[2].contains(suffix)).map_or(4, |(_, bytes)| bytes);
    Some((
        &found[1] == "STL",
        found.get(3).map_or(Some(0), |offset| u32::from_str_radix(offset.as_str(), 16).ok())?,
        bytes,
    ))
}

/// Spills lie above the local variables in the frame. They start where the sums come nearest to those of ptxas.
fn first_spill_offset(listing: &[ListingLine], function: &Compiled) -> u32 {
    let mut by_offset: BTreeMap<u32, u32> = BTreeMap::new();
    listing
        .iter()
        .filter_map(stack_access)
        .for_each(|(_, offset, bytes)| *by_offset.entry(offset).or_default() += bytes);
    let expected = function.figures.spill_stores + function.figures.spill_loads;
    let sums = by_offset.into_iter().rev().scan(0, |sum, (offset, bytes)| {
        *sum += bytes;
        Some((expected.abs_diff(*sum), offset))
    });
    sums.chain([(expected, u32::MAX)]).min().map_or(u32::MAX, |(_, offset)| offset)
}

/// Each instruction counts for its own line and for every call that it was inlined into.
pub fn costs_by_line(listing: &[ListingLine], function: &Compiled) -> BTreeMap<SourceLine, LineCost> {
    let first_spill = first_spill_offset(listing, function);
    let mut costs: BTreeMap<SourceLine, LineCost> = BTreeMap::new();
    for line in listing {
        let spill = stack_access(line).filter(|(_, offset, _)| *offset >= first_spill);
        for (_, place) in
            line.trail.iter().enumerate().filter(|(position, place)| !line.trail[..*position].contains(place))
        {
            let cost = costs.entry(place.clone()).or_default();
            cost.live = cost.live.max(line.live.unwrap_or(0));
            match spill {
                Some((true, _, bytes)) => cost.spill_stores += bytes,
                Some((false, _, bytes)) => cost.spill_loads += bytes,
                None => {}
            }
        }
    }
    costs
}

#[cfg(test)]
mod tests {
    use cuda_lsp_model::Figures;

    use super::*;

    #[test]
    fn spills_are_told_from_a_local_array_and_follow_inlining() {
        let lines = r#".text.k:
            //## File "a.cu", line 3
            /*0000*/ STL.128 [R1], R4 ;
            //## File "a.cu", line 1 inlined at "a.cu", line 4
            //## File "a.cu", line 4
            /*0010*/ STL.64 [R1+0x10], R2 ;
            /*0020*/ @P0 LDL.LU R2, [R1+0x10] ;"#;
        let listings = parse(lines, ".text.k: // |\n/*0010*/ STL ; // |  31 | | 2 |", |name| name.into());
        let function = Compiled {
            figures: Figures { spill_stores: 8, spill_loads: 4, ..Figures::default() },
            ..Compiled::default()
        };
        let costs: Vec<_> = costs_by_line(&listings["k"], &function)
            .into_iter()
            .map(|(at, c)| (at.line, c.spill_stores, c.spill_loads, c.live))
            .collect();
        assert_eq!(costs, [(1, 8, 4, 31), (3, 0, 0, 0), (4, 8, 4, 31)]);
    }
}
