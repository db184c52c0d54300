//! What takes the place of a name, from `successors.txt`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Successor {
    Rename(&'static str),
    /// `$0` is the first argument, `$name` the function, and `@Type{…}` a value of that structure.
    Rewrite {
        arguments: usize,
        call: &'static str,
    },
    Advice(&'static str),
}

fn rows() -> impl Iterator<Item = (&'static str, Successor)> {
    let lines = include_str!("../../data/successors.txt").lines().filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(": ")).map(|(names, text)| {
        let rewrite = || {
            let (count, call) = text.strip_prefix('(')?.split_once(") ")?;
            Some(Successor::Rewrite { arguments: count.parse().ok()?, call })
        };
        (names, text.strip_prefix("= ").map(Successor::Rename).or_else(rewrite).unwrap_or(Successor::Advice(text)))
    })
}

pub fn successors(name: &str) -> impl Iterator<Item = Successor> {
    let matches =
        move |pattern: &str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
    rows().filter(move |(names, _)| names.split(' ').any(matches)).map(|(_, successor)| successor)
}

/// One sentence on what to write instead.
pub fn advice(name: &str) -> Option<String> {
    successors(name).find_map(|successor| match successor {
        Successor::Rename(new) => Some(format!("Use `{new}`.")),
        Successor::Advice(text) => Some(text.to_owned()),
        Successor::Rewrite { .. } => None,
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
                Successor::Rewrite { .. } => {}
            }
        }
        names.retain(|name| index.get(name).is_none());
        assert_eq!(names, [""; 0]);
    }
}
