//! A PTX file's `.version` and `.target`, which decide what it may use.

use cuda_lsp_model::toolkits::{self, IsaVersion};
use cuda_lsp_model::{Arch, Cell, Edit, Fix, Matrix, Release, Span, ptx, words};
use cuda_lsp_syntax::ptx::Module;

use crate::failure::{Doubt, Failure};

pub(crate) struct Header {
    pub version: IsaVersion,
    pub target: Arch,
    pub target_span: Span,
    /// The first version that has the target.
    pub version_of_target: IsaVersion,
    version_span: Span,
}

/// Where ptxas refuses a form.
pub(crate) struct Rejection {
    pub failure: Failure,
    /// A sentence, after a space, if the targeted releases may all let it pass. Otherwise empty.
    pub caveat: String,
}

impl Header {
    pub(super) fn of(module: &Module) -> Option<Self> {
        let (version, version_at) = module.version?;
        let (target, target_at) = module.target?;
        let version_of_target = ptx::target_versions().on(target)?.first;
        Some(Self {
            version,
            target,
            target_span: target_at.span(),
            version_of_target,
            version_span: version_at.span(),
        })
    }

    pub fn raise(&self, version: IsaVersion, target: Option<Arch>) -> Fix {
        let (mut directives, mut edits) = (Vec::new(), Vec::new());
        if version > self.version {
            directives.push(format!(".version {version}"));
            edits.push(Edit::replace(self.version_span.clone(), version.to_string()));
        }
        if let Some(target) = target {
            directives.push(format!(".target {target}"));
            edits.push(Edit::replace(self.target_span.clone(), target.to_string()));
        }
        Fix { title: format!("Set {}", words::and(directives)), edits, mechanical: false }
    }

    /// For a form that the tables refuse. It is no error if every toolkit of the range that takes the file lets it pass.
    pub fn rejection(&self, mnemonic: &str, version: IsaVersion, matrix: &Matrix) -> Rejection {
        let leniency = ptx::Leniency::of(mnemonic);
        let takes_file =
            |release: &Release| toolkits::of(*release).isa >= version && toolkits::builds(*release, self.target);
        let lets_pass = |release: &Release| leniency.lets_pass(*release, self.target, version).is_possible();
        let cell = |release: &Release| Cell { release: *release, arch: Some(self.target) };

        let judges: Vec<Release> = matrix.releases().iter().copied().filter(takes_file).collect();
        if judges.is_empty() || !judges.iter().all(lets_pass) {
            let strict = matrix.releases().iter().filter(|release| !(takes_file(release) && lets_pass(release)));
            return Rejection {
                failure: Failure { cells: strict.map(cell).collect(), doubt: None },
                caveat: String::new(),
            };
        }
        let doubt = Some(Doubt::Other("the targeted releases may let it pass"));
        let releases = words::runs(matrix.releases(), takes_file);
        Rejection {
            failure: Failure { cells: judges.iter().map(cell).collect(), doubt },
            caveat: format!(" CUDA {releases} may let it pass; later releases do not."),
        }
    }
}
