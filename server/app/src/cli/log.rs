//! `--verbose`: a line on standard error for each event of our own crates. Editors show that stream in their log.

use std::fmt;

use anyhow::Result;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{self, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, FormattedFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;

use super::output::printable;

/// The start of every crate's name. The libraries' events, which quote whole messages, stay out.
const OUR_CRATES: &str = "cuda_lsp";

pub fn start() -> Result<()> {
    let fields = format::debug_fn(|writer, field, value| match field.name() {
        "message" | "file" => write!(writer, "{value:?}"),
        name => write!(writer, " {name}={value:?}"),
    });
    let lines = tracing_subscriber::fmt::layer().fmt_fields(fields).event_format(Line).with_writer(std::io::stderr);
    let ours = Targets::new().with_target(OUR_CRATES, Level::DEBUG);
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours).with(lines))?)
}

/// `log: FILE: MESSAGE`.
struct Line;

impl<S, Fields> FormatEvent<S, Fields> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    Fields: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<S, Fields>, mut writer: Writer, event: &Event) -> fmt::Result {
        let mut line = String::new();
        // Only the innermost: a thread that waits within one file's work may take up another's.
        if let Some(span) = context.lookup_current()
            && let Some(file) = span.extensions().get::<FormattedFields<Fields>>()
        {
            line = format!("{file}: ");
        }
        context.format_fields(Writer::new(&mut line), event)?;
        // A line break in a name could start a line that a CI service takes for a command.
        writeln!(writer, "log: {}", printable(&line).replace('\n', " "))
    }
}
