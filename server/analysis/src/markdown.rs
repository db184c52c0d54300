//! Writes Markdown in which users' text stays text.

/// A code span, whatever the text holds.
pub fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace(['\n', '\r'], " "))
}

pub fn block(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

pub fn escape(text: &str) -> String {
    let escaped = |c: char| "\\`*_[]<>&#|!~$:@".contains(c).then_some('\\').into_iter().chain([c]);
    text.chars().flat_map(escaped).collect()
}

/// The first row is the heading. Cells are Markdown.
pub fn table(rows: &[Vec<String>]) -> String {
    let line = |row: &Vec<String>| {
        format!("| {} |", row.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>().join(" | "))
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.insert(1, format!("|{}", "---|".repeat(rows[0].len())));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_span_or_cell() {
        assert_eq!(code("a` [x](y)\n"), "`` a` [x](y)  ``");
        assert_eq!(table(&[vec![code("operator|")]]), "| `operator\\|` |\n|---|");
        assert_eq!(escape("![x](http://y)"), "\\!\\[x\\](http\\://y)");
    }
}
