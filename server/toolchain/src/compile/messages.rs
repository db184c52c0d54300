//! Reads the errors of the preprocessor, the C++ front end and ptxas.

use std::sync::LazyLock;

use cuda_lsp_model::SourceLine;
use cuda_lsp_syntax::LineIndex;
use cuda_lsp_syntax::ptx::is_ptx;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::paths::original_path;
use super::resources::Origin;

const MOST_ERRORS: usize = 100;
const LONGEST_MESSAGE: usize = 600;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MessageKind {
    /// The code is wrong for this toolkit and architecture.
    Code,
    MissingHeader(String),
    /// The tools or the flags are wrong, so the code was not judged.
    Setup,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub kind: MessageKind,
    pub text: String,
    /// Where it is, then the lines that led there: includes, instantiations, inlined calls.
    pub trail: Vec<SourceLine>,
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

static IN_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(.+?)(?:\((\d+)\)|:(\d+)(?::\d+)?): (?:catastrophic |fatal )?[Ee]rror(?: [#C]\d+(?:-D)?)?: (.*)")
});
static OF_TOOL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(ptxas|nvcc|cicc|Error)(?: .*, line (\d+);)?:? *(?:error|fatal error|fatal)? *: +(.*)"));
/// An error of the host compiler that is on no line: `cc1plus: fatal error: …`, `<command-line>: error: …`.
static OF_HOST: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:<command.line>[:\d]*|[^ :()]+): (?:fatal error|error|internal compiler error): "));
static LEADS_THERE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?:^In file included|^ +) from (.+):(\d+)[,:]$|at line (\d+) of (.+)$"));
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"^(.+): No such file or directory|(?:cannot open source|Cannot open include) file:? ["'](.+?)["']"#)
});

pub(super) fn shorten(text: &str) -> String {
    let printable = text.trim().chars().filter(|c| !c.is_control());
    printable.take(LONGEST_MESSAGE).chain((text.chars().count() > LONGEST_MESSAGE).then_some('…')).collect()
}

/// The line that says most about a failure in which [`errors`] finds none.
pub(super) fn cause(output: &str) -> String {
    let is_noise = |line: &str| {
        let starts = ["COLLECT_GCC", "Configured with:", "COMPILER_PATH=", "LIBRARY_PATH=", "compilation terminated"];
        line.trim().is_empty() || starts.iter().any(|start| line.starts_with(start))
    };
    let mut lines = output.lines().filter(|line| !is_noise(line));
    let telling = lines.clone().find(|line| line.contains("error") && line.contains(": "));
    shorten(telling.or(lines.next_back()).unwrap_or("it printed nothing"))
}

pub(super) fn errors(output: &str, origin: &Origin) -> Vec<Message> {
    let lines = LineIndex::new(origin.ptx);
    let at =
        |path: &str, line: &str| Some(SourceLine { path: original_path(origin.links, path), line: line.parse().ok()? });
    let (mut errors, mut includers): (Vec<Message>, Vec<SourceLine>) = Default::default();
    for line in output.lines().take(100_000).filter(|line| line.len() < 100_000) {
        if OF_HOST.is_match(line) {
            errors.push(Message { kind: MessageKind::Setup, text: shorten(line), trail: Vec::new() });
        } else if let Some(found) = IN_SOURCE.captures(line) {
            let missing =
                MISSING.captures(&found[4]).and_then(|name| Some(name.get(1).or(name.get(2))?.as_str().to_owned()));
            let kind = missing.map_or(
                if found[1].ends_with("host_config.h") { MessageKind::Setup } else { MessageKind::Code },
                MessageKind::MissingHeader,
            );
            let place = found.get(2).or(found.get(3)).and_then(|number| at(&found[1], number.as_str()));
            errors.push(Message {
                kind,
                text: shorten(&found[4]),
                trail: place.into_iter().chain(includers.drain(..)).collect(),
            });
        } else if let Some(found) = OF_TOOL.captures(line).filter(|found| !found[3].contains("aborted due to errors")) {
            let trail =
                ptx_trail(found.get(2).and_then(|number| number.as_str().parse().ok()), &found[3], origin, &lines);
            let kind = if trail.is_empty() && &found[1] != "ptxas" { MessageKind::Setup } else { MessageKind::Code };
            errors.push(Message { kind, text: shorten(&found[3]), trail });
        } else if let Some(found) = LEADS_THERE.captures(line) {
            match (found.get(1), errors.last_mut()) {
                (Some(path), _) => includers.extend(at(path.as_str(), &found[2])),
                (None, Some(last)) => last.trail.extend(at(&found[4], &found[3])),
                (None, None) => {}
            }
        }
        if errors.len() >= MOST_ERRORS {
            break;
        }
    }
    errors.dedup();
    errors
}

/// Where a line of the PTX, or a function that the message quotes, came from.
fn ptx_trail(line: Option<u32>, text: &str, origin: &Origin, lines: &LineIndex) -> Vec<SourceLine> {
    let module = origin.module;
    let Some(line) = line else {
        let is_quoted = |name: &str| text.split('\'').any(|word| word == name);
        let function =
            module.functions.iter().find(|function| function.has_body && is_quoted(function.name.of(origin.ptx)));
        return Vec::from_iter(function.and_then(|function| origin.place(function, lines)));
    };
    if is_ptx(origin.source) {
        return vec![SourceLine { path: origin.source.to_owned(), line }];
    }
    let offset = lines.span((line as usize).saturating_sub(1)).start;
    let mut trail: Vec<SourceLine> =
        module.inlining_before(offset).filter_map(|location| origin.line_of(&location)).collect();
    trail.extend(module.function_at(offset).and_then(|function| origin.place(function, lines)));
    trail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_errors_are_read_with_their_trail() {
        let module = Default::default();
        let origin = Origin {
            module: &module,
            ptx: "",
            source: "/p/a.cu".as_ref(),
            links: &[("include0".into(), "/p/$(x)".into())],
        };
        let output = "In file included from /p/a (1).cu:3,\n                 from unit.cu:1:\n\
            include0/b.h:2:10: fatal error: cublas_v2.h: No such file or directory\n\
            /p/c.h(7): error #20: identifier \"x\" is undefined\n   instantiation of \"void f<T>()\" at line 9 of /p/a.cu\n\
            nvcc fatal   : Unsupported gpu architecture 'sm_70'\nptxas info    : 0 bytes gmem\nptxas warning : x\n/p/d.h(1): error: expected a \")\"\ncc1plus: fatal error: x";
        let show = |error: Message| {
            let trail: Vec<_> =
                error.trail.iter().map(|place| format!("{}:{}", place.path.display(), place.line)).collect();
            format!("{:?} {}", error.kind, trail.join(" < "))
        };
        let found: Vec<_> = errors(output, &origin).into_iter().map(show).collect();
        assert_eq!(
            found,
            [
                "MissingHeader(\"cublas_v2.h\") /p/$(x)/b.h:2 < /p/a (1).cu:3 < unit.cu:1",
                "Code /p/c.h:7 < /p/a.cu:9",
                "Setup ",
                "Code /p/d.h:1",
                "Setup "
            ]
        );
    }
}
