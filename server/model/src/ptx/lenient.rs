//! What an older ptxas builds although the newest refuses it: `data/lenient.tsv`.

use std::sync::LazyLock;

use super::mnemonic::Modifiers;
use super::{Support, manual_entry};
use crate::toolkits::IsaVersion;
use crate::{Arch, Certainty, Release, table};

const TABLE: &str = include_str!("../../data/lenient.tsv");

static PROBED: LazyLock<Vec<Release>> = LazyLock::new(|| table::listed(TABLE, "# probed:"));

/// The older releases that let one mnemonic pass where [`support_of`](super::support_of) does not, and where.
#[derive(Debug, Default)]
pub struct Leniency(Vec<(Vec<Release>, Support)>);

impl Leniency {
    /// A form that was not tried has that of each tried form within it.
    pub fn of(text: &str) -> Self {
        let Some(entry) = manual_entry(text) else { return Self::default() };
        let written = Modifiers::after(entry, text);
        let is_within =
            |form: Modifiers| form == written || form.is_base_of(&written) && !super::forms::is_tried(entry, &written);
        let rows = table::rows_of(TABLE, entry.name)
            .into_iter()
            .map(table::columns)
            .filter(|[_, modifiers, _, _]| is_within(Modifiers::parse(modifiers)));
        let parse = |[_, _, releases, support]: [&str; 4]| {
            let releases = releases.split(' ').map(|release| release.parse().expect("lenient.tsv names releases"));
            (releases.collect(), support.parse().expect("lenient.tsv is well formed"))
        };
        Self(rows.map(parse).collect())
    }

    /// `Maybe` for a release that was not probed and has a lenient neighbour.
    pub fn lets_pass(&self, release: Release, arch: Arch, version: IsaVersion) -> Certainty {
        let is_lenient = |probed: &Release| {
            self.0.iter().any(|(releases, support)| releases.contains(probed) && support.allows(arch, version))
        };
        let neighbours =
            [PROBED.iter().rfind(|probed| **probed < release), PROBED.iter().find(|probed| **probed > release)];
        match PROBED.contains(&release) {
            true => is_lenient(&release).into(),
            false => Certainty::Maybe.min(neighbours.into_iter().flatten().any(is_lenient).into()),
        }
    }
}
