//! Walks a file's directives for a survey, unless an earlier one still holds.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::Matrix;
use cuda_lsp_syntax::Source;
use cuda_lsp_syntax::limits::Refusal;
use cuda_lsp_syntax::preprocess::{Doubt, Language, Start};
use rustc_hash::FxBuildHasher;

use super::Workspace;
use super::check::Checked;
use super::freshness::Freshness;
use super::survey::{Root, Survey, SurveyKey, Surveyed};

#[derive(Clone, Copy)]
pub struct Surveyor<'a> {
    pub workspace: &'a Workspace,
    /// An editor asks for one header, and its files change between two questions.
    pub in_editor: Option<&'a Freshness<'a>>,
    /// Stands in for each file's own.
    pub matrix: Option<&'a Matrix>,
}

impl Surveyor<'_> {
    fn only_header(&self) -> Option<&Arc<Source>> {
        self.in_editor.map(|freshness| freshness.header)
    }

    fn key(&self, root: &Root) -> SurveyKey {
        SurveyKey {
            root: root.source.path.clone().into(),
            start: root.start,
            only: self.only_header().map(|header| header.path.clone()),
            matrix: self.matrix.map(|matrix| FxBuildHasher.hash_one(matrix)),
        }
    }

    /// It may be out of date.
    pub fn earlier(&self, root: &Root) -> Option<Arc<Surveyed>> {
        self.workspace.surveys.get(&self.key(root)).map(|known| known.clone())
    }

    pub fn still_valid(&self, root: &Root) -> Option<Arc<Surveyed>> {
        let earlier = self.earlier(root)?;
        (earlier.fingerprint == self.fingerprint(root, &earlier.read)).then_some(earlier)
    }

    fn fingerprint(&self, root: &Root, read: &[Arc<Source>]) -> u64 {
        self.in_editor.map_or(0, |freshness| freshness.fingerprint(&root.source, read))
    }

    pub fn survey(&self, root: &Root) -> Arc<Surveyed> {
        if let Some(known) = self.still_valid(root) {
            return known;
        }
        let mut read = Vec::new();
        let setups = self.workspace.setups(&root.source.path).into_iter();
        let surveys =
            setups.map(|setup| self.walk(Checked::of_root(&root.source, root.start, setup), &mut read)).collect();
        let surveyed = Arc::new(Surveyed { surveys, fingerprint: self.fingerprint(root, &read), read });
        self.workspace.surveys.insert(self.key(root), surveyed.clone());
        surveyed
    }

    fn walk(&self, root: Checked, read: &mut Vec<Arc<Source>>) -> Result<Survey, Refusal> {
        let _file = super::log::about(&root.source.path);
        let only = self.only_header();
        if let Some(header) = only {
            tracing::debug!("is searched for how it includes {}", super::files::shown(&header.path));
        }
        let (walked, _) = self.workspace.with_newest(&root, only, |input| {
            let unit = input.unit(self.matrix.unwrap_or(&root.setup.matrix))?;
            let is_wanted = |path: &Path| only.is_none_or(|header| header.path.as_os_str() == path);
            let survey = Survey::of(&unit, root.setup.config.clone(), is_wanted);
            if only.is_some() {
                read.extend(unit.visits.iter().map(|visit| visit.source.clone()));
            }
            Ok((survey, unit.ruled_out.iter().any(|out| out.doubt == Some(Doubt::Language))))
        });
        let (survey, asks_for_nvcc) = walked?;
        // A header has no language of its own.
        if asks_for_nvcc && root.start != Start::Source && root.language != Language::Cuda {
            return self.walk(Checked { language: Language::Cuda, ..root }, read);
        }
        Ok(survey)
    }
}

impl Workspace {
    /// `ways` are those of one source, under each of its setups. They serve only if each has been surveyed.
    pub(super) fn keep_surveys(&self, ways: &mut [Checked]) {
        let surveys: Vec<Survey> = ways.iter_mut().filter_map(|way| way.survey.take()).collect();
        if surveys.len() == ways.len() {
            let root = Root { source: ways[0].source.clone(), start: Start::Source };
            let key = Surveyor { workspace: self, in_editor: None, matrix: None }.key(&root);
            self.surveys.insert(key, Surveyed { surveys: Ok(surveys), read: Vec::new(), fingerprint: 0 }.into());
        }
    }
}
