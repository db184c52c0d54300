//! Follows the lines of the text that was compiled through the edits made since.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cuda_lsp_model::Span;
use cuda_lsp_syntax::Source;
use similar::{Algorithm, DiffOp};

const PATIENCE: Duration = Duration::from_millis(200);

pub struct Follower {
    old: Arc<Source>,
    new: Arc<Source>,
    changes: OnceLock<Vec<DiffOp>>,
}

/// Without indentation, line break and non-ASCII letters, which the editor may have decoded otherwise.
fn lines(source: &Source) -> Vec<&str> {
    let line = |number: usize| &source.text[source.lines().trimmed(&source.text, number)];
    (0..source.lines().count())
        .map(line)
        .map(|line| line.split(|c: char| !c.is_ascii() || c == '?').next().unwrap_or(line))
        .collect()
}

impl Follower {
    pub fn new(old: Arc<Source>, new: Arc<Source>) -> Self {
        Self { old, new, changes: OnceLock::new() }
    }

    /// From 0. `None` if the line was deleted.
    pub fn line(&self, line: usize) -> Option<usize> {
        let changes = self.changes.get_or_init(|| {
            similar::capture_diff_slices_deadline(
                Algorithm::Myers,
                &lines(&self.old),
                &lines(&self.new),
                Some(Instant::now() + PATIENCE),
            )
        });
        let change = changes.get(changes.partition_point(|change| change.old_range().end <= line))?;
        let (old, new) = (change.old_range(), change.new_range());
        if old.len() == new.len() {
            return Some(new.start + line - old.start);
        }
        // Among lines that were both changed and added, it is the one most like it.
        let text = |source: &Source, line: usize| {
            source.text[source.lines().trimmed(&source.text, line)].chars().take(200).collect::<String>()
        };
        let likeness = |candidate: &usize| {
            (strsim::sorensen_dice(&text(&self.old, line), &text(&self.new, *candidate)) * 100.0) as u32
        };
        new.take(200).max_by_key(likeness).filter(|best| likeness(best) >= 50)
    }

    /// The same text on the same line or, if that is gone, the whole line.
    pub fn follow(&self, span: Span) -> Option<Span> {
        if Arc::ptr_eq(&self.old, &self.new) {
            return Some(span);
        }
        let old_line = self.old.lines().line_of(span.start);
        let (old, new) = (
            self.old.lines().trimmed(&self.old.text, old_line),
            self.new.lines().trimmed(&self.new.text, self.line(old_line)?),
        );
        let (wanted, column) = (&self.old.text[span.clone()], span.start.saturating_sub(old.start));
        let nearest =
            self.new.text[new.clone()].match_indices(wanted).map(|(at, _)| at).min_by_key(|at| at.abs_diff(column));
        Some(nearest.filter(|_| span != old).map_or(new.clone(), |at| new.start + at..new.start + at + wanted.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow(new: &str) -> Option<String> {
        let follower = Follower::new(Source::new("", "a\nvoid k() {\nb\n").into(), Source::new("", new).into());
        follower.follow(7..8).map(|span| format!("{}@{}", &new[span.clone()], span.start))
    }

    #[test]
    fn a_name_follows_its_line() {
        assert_eq!(follow("x\r\ny\r\na\r\n  void k() {\r\nb").as_deref(), Some("k@16"));
        assert_eq!(follow("a\n// new\nvoid  k(int) {\nb\n").as_deref(), Some("k@15"));
        assert_eq!(follow("a\nb\n"), None);
    }
}
