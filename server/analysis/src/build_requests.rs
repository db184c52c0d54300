//! What the lines of a build file ask of the toolkit, and which releases reach each.

use std::path::Path;

use cuda_lsp_builds::{Command, Compiler, Evaluation, Place, Reach, Used};
use cuda_lsp_model::nvcc::{self, Argument, Refusal};
use cuda_lsp_model::{Arch, Matrix, Release, Span, touch};

#[derive(PartialEq, Eq)]
pub(crate) enum Subject<'a> {
    Arch(Arch),
    /// One that some targeted release may lack.
    Option(Argument<'a>),
    /// Of CMake.
    Target(&'a str),
    /// Why every nvcc refuses the command.
    Refusal(String),
    /// The build stops itself.
    Stop,
}

/// Oldest first.
#[derive(Default)]
pub(crate) struct Reached {
    pub certainly: Vec<Release>,
    /// With the certain ones.
    pub possibly: Vec<Release>,
}

pub(crate) struct Request<'a> {
    pub subject: Subject<'a>,
    pub span: Span,
    pub reached: Reached,
}

struct Collector<'a, 'f> {
    file: &'f Path,
    matrix: &'f Matrix,
    /// The targeted ones of the evaluation that is being read.
    releases: Vec<Release>,
    requests: Vec<Request<'a>>,
}

pub(crate) fn in_file<'a>(evaluations: &'a [Evaluation], file: &Path, matrix: &Matrix) -> Vec<Request<'a>> {
    let mut collector = Collector { file, matrix, releases: Vec::new(), requests: Vec::new() };
    for evaluation in evaluations {
        collector.releases = matrix.releases().to_vec();
        collector.releases.retain(|release| evaluation.releases.contains(release));
        for command in evaluation.distinct_commands().filter(|command| command.compiler == Compiler::Nvcc) {
            collector.add_command(command);
        }
        for used in &evaluation.uses {
            match &used.used {
                Used::Target(name) => collector.add(Subject::Target(name), &used.place, used.reach),
                Used::Refused(reason) => collector.add(Subject::Refusal(reason.clone()), &used.place, used.reach),
                Used::Stop => collector.add(Subject::Stop, &used.place, used.reach),
                Used::Argument(text) => {
                    for argument in nvcc::arguments(&[Some(text)]) {
                        collector.add_argument(argument, &used.place, &used.place, used.reach);
                    }
                }
            }
        }
    }
    collector.requests
}

impl<'a> Collector<'a, '_> {
    fn add_command(&mut self, command: &'a Command) {
        let mut places = command.words.iter().filter_map(|word| word.place.as_ref());
        if places.all(|place| *place.file != *self.file) {
            return;
        }
        let texts: Vec<Option<&str>> = command.words.iter().map(|word| word.text.as_deref()).collect();
        let arguments = nvcc::arguments(&texts);
        let last_arch = arguments.iter().rfind(|argument| argument.long() == "gpu-architecture");
        for &argument in &arguments {
            let (name, value) = (&command.words[argument.word], &command.words[argument.last_word]);
            let mut reach = command.reach.min(name.reach).min(value.reach);
            // nvcc does not look at an `-arch` that a later one replaces.
            match last_arch.filter(|last| last.option == argument.option && last.word > argument.word) {
                Some(last) if command.words[last.last_word].reach == Reach::Certain => continue,
                Some(_) => reach = Reach::Maybe,
                None => {}
            }
            if let Some(of_value) = value.place.as_ref().or(name.place.as_ref()) {
                self.add_argument(argument, name.place.as_ref().unwrap_or(of_value), of_value, reach);
            }
        }
        // With words in doubt, the rest may well fit together.
        if command.words.iter().all(|word| word.text.is_some() && word.reach == Reach::Certain) {
            for Refusal { argument, reason } in nvcc::refusals(&arguments) {
                let place = command.words[argument.last_word].place.as_ref();
                let place = place.or(command.words[argument.word].place.as_ref()).unwrap_or(&command.place);
                self.add(Subject::Refusal(reason), place, command.reach);
            }
        }
    }

    fn add_argument(&mut self, argument: Argument<'a>, of_name: &Place, of_value: &Place, reach: Reach) {
        for arch in argument.archs() {
            self.add(Subject::Arch(arch), of_value, reach);
        }
        if let Some(lack) = argument.first_lack(self.matrix.releases()) {
            let place = if lack.what.contains('=') { of_value } else { of_name };
            // Its position differs from command to command.
            self.add(Subject::Option(Argument { word: 0, last_word: 0, ..argument }), place, reach);
        }
    }

    fn add(&mut self, subject: Subject<'a>, place: &Place, reach: Reach) {
        if *place.file != *self.file {
            return;
        }
        let span = &place.span;
        let is_same = |known: &Request| known.subject == subject && touch(&known.span, span);
        let reached = match self.requests.iter().position(is_same) {
            Some(known) => &mut self.requests[known].reached,
            None => {
                &mut self
                    .requests
                    .push_mut(Request { subject, span: span.clone(), reached: Reached::default() })
                    .reached
            }
        };
        for release in &self.releases {
            insert(&mut reached.possibly, *release);
            if reach == Reach::Certain {
                insert(&mut reached.certainly, *release);
            }
        }
    }
}

fn insert(releases: &mut Vec<Release>, release: Release) {
    if let Err(position) = releases.binary_search(&release) {
        releases.insert(position, release);
    }
}
