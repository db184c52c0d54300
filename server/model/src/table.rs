//! Reads the tab-separated tables in `data/`, whose leading `#` lines are comments.

/// The table without its comments.
pub(crate) fn body(mut text: &str) -> &str {
    while text.starts_with('#') {
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
    text
}

/// The values on the comment line that starts with `label`.
pub(crate) fn listed<T: std::str::FromStr>(text: &str, label: &str) -> Vec<T> {
    let line = text.lines().find_map(|line| line.strip_prefix(label)).unwrap_or("");
    line.split_whitespace().filter_map(|value| value.parse().ok()).collect()
}

/// A row's first `N` columns; missing ones are empty.
pub(crate) fn columns<const N: usize>(row: &str) -> [&str; N] {
    let mut cells = row.split('\t');
    std::array::from_fn(|_| cells.next().unwrap_or(""))
}

pub(crate) fn rows<const N: usize>(text: &str) -> impl Iterator<Item = [&str; N]> {
    body(text).lines().map(columns)
}

/// Each row after its first column. Quick enough for the largest table at every start.
pub(crate) fn keyed(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let (rows, mut start) = (body(text), 0);
    memchr::memchr_iter(b'\n', rows.as_bytes()).map(move |end| {
        let row = &rows[std::mem::replace(&mut start, end + 1)..end];
        (&row[..memchr::memchr(b'\t', row.as_bytes()).unwrap_or(row.len())], row)
    })
}

/// Bisects rows sorted by their first column, so that a lookup need not parse the table.
pub(crate) fn find<'a>(mut rows: &'a str, key: &str) -> Option<&'a str> {
    while !rows.is_empty() {
        let (before, after) = rows.split_at(rows.floor_char_boundary(rows.len() / 2));
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        let end = after.find('\n').map_or(rows.len(), |newline| before.len() + newline);
        let row = &rows[start..end];
        match columns::<1>(row)[0].cmp(key) {
            std::cmp::Ordering::Equal => return Some(row),
            std::cmp::Ordering::Less => rows = rows.get(end + 1..).unwrap_or(""),
            std::cmp::Ordering::Greater => rows = &rows[..start],
        }
    }
    None
}

/// The rows that begin with `start`, of rows that are sorted.
pub(crate) fn starting_with<'a>(rows: &'a str, start: &str) -> impl Iterator<Item = &'a str> {
    let (mut low, mut high) = (0, rows.len());
    while low < high {
        let middle = low + (high - low) / 2;
        let first = memchr::memrchr(b'\n', &rows.as_bytes()[..middle]).map_or(0, |newline| newline + 1);
        if &rows[first..] < start {
            low = memchr::memchr(b'\n', &rows.as_bytes()[middle..]).map_or(rows.len(), |newline| middle + newline + 1);
        } else {
            high = first;
        }
    }
    rows[low..].lines().take_while(move |row| row.starts_with(start))
}

/// The rows whose first column is `key`, of a table that is sorted.
pub(crate) fn rows_of<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    starting_with(body(text), &format!("{key}\t")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_of_instructions_are_sorted() {
        for table in [include_str!("../data/forms.tsv"), include_str!("../data/lenient.tsv")] {
            assert!(keyed(table).map(|(name, _)| name).is_sorted());
        }
    }

    #[test]
    fn finds_every_row_and_nothing_between() {
        let table = body("# comment\na\t1\nab\t2\nb\t3\nlong_name\t4\n");
        for (key, row) in [("a", "a\t1"), ("ab", "ab\t2"), ("b", "b\t3"), ("long_name", "long_name\t4")] {
            assert_eq!(find(table, key), Some(row));
        }
        for key in ["", "aa", "c", "z", "# comment"] {
            assert_eq!(find(table, key), None);
        }
        for (start, count) in [("a", 2), ("a\t", 1), ("aa", 0), ("b", 1), ("long", 1), ("z", 0), ("", 4)] {
            assert_eq!(starting_with(table, start).count(), count, "{start}");
        }
    }
}
