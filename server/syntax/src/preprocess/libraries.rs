//! Which of the toolkit's libraries a unit includes, and of which the project has a copy of its own.

use std::path::Path;

use cuda_lsp_model::api::{ApiIndex, Library};

/// The deepest of the toolkit's headers, such as `thrust/system/cuda/execution_policy.h`, have so many parts.
const LONGEST_HEADER: usize = 4;

/// Each set has one bit for each library.
#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Libraries {
    included: u32,
    /// A file of the project's is named like one of their headers.
    copied: u32,
    /// An `#include` of CUB, Thrust or libcu++ has led into the project, or the build fetches them. The three come together.
    has_own_cccl: bool,
}

fn bit(library: Library) -> u32 {
    1 << library as u32
}

/// Projects bring these along. Of the others they have wrappers and stubs with the same names.
fn can_be_copied(library: Library) -> bool {
    library.is_of_cccl() || library.is_optional()
}

impl Libraries {
    pub fn at_start(has_own_cccl: bool) -> Self {
        Self { has_own_cccl, ..Self::default() }
    }

    /// `is_read` says that `header` was found in the project.
    pub fn note_include(&mut self, header: &str, is_read: bool) {
        self.has_own_cccl |= is_read && Library::is_header_of_cccl(header);
        for &library in Library::ALL.iter().filter(|library| library.has_header(header)) {
            // A project's own `cuda.h` mostly stands in front of the toolkit's.
            if !is_read || !header.contains('/') && !can_be_copied(library) {
                self.included |= bit(library);
            }
        }
    }

    /// A copy's headers include each other by relative names, so only their paths tell what they are.
    pub fn note_file(&mut self, path: &Path, index: &ApiIndex) {
        let mut header = String::new();
        for part in path.iter().rev().take(LONGEST_HEADER) {
            header =
                if header.is_empty() { part.display().to_string() } else { format!("{}/{header}", part.display()) };
            let mut libraries = Library::ALL.iter().copied().filter(|library| can_be_copied(*library));
            if let Some(library) = libraries.find(|library| library.has_header(&header))
                && index.header(&header).is_some()
            {
                self.copied |= bit(library);
            }
        }
    }

    pub fn includes(self, library: Library) -> bool {
        self.included & bit(library) != 0
    }

    /// A file that is named like a header, and includes the toolkit's, is only a wrapper.
    pub fn has_own_copy(self, library: Library) -> bool {
        self.has_own_cccl && library.is_of_cccl() || self.copied & bit(library) != 0 && !self.includes(library)
    }
}
