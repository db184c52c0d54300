//! What takes the place of a name, from `successors.txt`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    Rename(&'static str),
    Rewrite(Rewrite),
    Advice(&'static str),
}

/// What becomes of a call with `old_count` arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rewrite {
    pub old_count: usize,
    new_arguments: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NewArgument {
    /// The next old argument.
    Kept,
    /// The next old argument, which is a device's number, as a location structure.
    Location,
    Added(&'static str),
}

impl Rewrite {
    /// Old arguments that none of them takes are dropped.
    pub fn new_arguments(self) -> impl Iterator<Item = NewArgument> {
        self.new_arguments.split(", ").map(|word| match word {
            "$" => NewArgument::Kept,
            "@" => NewArgument::Location,
            value => NewArgument::Added(value),
        })
    }
}

fn rows() -> impl Iterator<Item = (&'static str, Successor)> {
    let lines = include_str!("../../data/successors.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(": ")).map(|(names, text)| {
        let rewrite = || {
            let (count, new_arguments) = text.strip_prefix('(')?.split_once(") ")?;
            Some(Successor::Rewrite(Rewrite { old_count: count.parse().ok()?, new_arguments }))
        };
        (names, text.strip_prefix("= ").map(Successor::Rename).or_else(rewrite).unwrap_or(Successor::Advice(text)))
    })
}

pub fn successors(name: &str) -> impl Iterator<Item = Successor> {
    let matches =
        move |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
    rows().filter(move |(names, _)| names.split(' ').any(matches)).map(|(_, successor)| successor)
}

/// The names for which `--fix` may have an edit.
pub fn fixable_names() -> impl Iterator<Item = &'static str> {
    rows().filter(|(_, successor)| !matches!(successor, Successor::Advice(_))).flat_map(|(names, _)| names.split(' '))
}

/// One sentence on what to write instead.
pub fn advice(name: &str) -> Option<String> {
    successors(name).find_map(|successor| match successor {
        Successor::Rename(new) => Some(format!("Use `{new}`.")),
        Successor::Advice(text) => Some(text.to_owned()),
        Successor::Rewrite(_) => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::ApiIndex;

    #[test]
    fn every_name_in_the_table_is_in_the_index() {
        let index = ApiIndex::default();
        let mut names: Vec<&str> = Vec::new();
        for (old, successor) in rows() {
            names.extend(old.split(' ').filter(|name| !name.ends_with('*')));
            match successor {
                Successor::Rename(new) => names.push(new),
                Successor::Advice(text) => names.extend(text.split('`').filter(|n| {
                    n.starts_with("cu") && !n.contains("::") && *n != "cudaGraphics" && *n != "cuGraphics"
                })),
                Successor::Rewrite(_) => {}
            }
        }
        names.retain(|name| index.get(name).is_none());
        assert_eq!(names, [""; 0]);
    }

    #[test]
    fn every_rewrite_fits_the_newest_signature_and_has_advice() {
        let index = ApiIndex::default();
        let newest = *index.releases_from_headers().last().unwrap();
        for (names, successor) in rows() {
            let Successor::Rewrite(rewrite) = successor else { continue };
            let taken = rewrite.new_arguments().filter(|new| !matches!(new, NewArgument::Added(_))).count();
            assert!((1..=rewrite.old_count).contains(&taken), "{names}");
            for name in names.split(' ') {
                let signature = &index.get(name).unwrap().signatures_at(newest, false)[0];
                assert!(signature.takes(rewrite.new_arguments().count()) && advice(name).is_some(), "{name}");
            }
        }
    }
}
