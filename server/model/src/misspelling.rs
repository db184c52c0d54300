//! Recognises a misspelt version or architecture macro.

use std::sync::LazyLock;

use crate::header_macros::HeaderMacro;

const OF_COMPILER: [&str; 4] =
    ["__CUDA_ARCH__", "__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__", "__CUDACC_VER_BUILD__"];

/// Real macros of the toolkit that resemble a version macro.
const LOOKALIKES: [&str; 2] = ["_CUDA_VERSION", "__CUDACC_VER__"];

/// Wrong guesses at a name, without underscores and with `VER` for `VERSION`, and the name.
const GUESSES: [(&str, &str); 8] = [
    ("CUDARUNTIMEVER", "CUDART_VERSION"),
    ("CUDACCVER", "CUDART_VERSION"),
    ("NVCCVER", "CUDART_VERSION"),
    ("CUDACCARCH", "__CUDA_ARCH__"),
    ("CUDACCMAJOR", "__CUDACC_VER_MAJOR__"),
    ("CUDACCMINOR", "__CUDACC_VER_MINOR__"),
    ("CUDAVERMAJOR", "__CUDACC_VER_MAJOR__"),
    ("CUDAVERMINOR", "__CUDACC_VER_MINOR__"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Misspelling {
    pub meant: &'static str,
    /// A library may well have a macro of its own by this name, such as `CUDA_ARCH`.
    pub is_plausible: bool,
}

struct RealName {
    name: &'static str,
    letters: String,
    shortened: String,
    /// The length of its first word, which names the library.
    library: usize,
}

static REAL_NAMES: LazyLock<Vec<RealName>> = LazyLock::new(|| {
    let versions = HeaderMacro::all().filter(|found| found.is_version()).map(|found| found.name);
    let mut names: Vec<&str> = versions.filter(|name| !name.starts_with('_')).chain(OF_COMPILER).collect();
    names.sort_unstable();
    let real = |name: &'static str| {
        let (letters, library) = (letters(name), name.trim_start_matches('_').find('_').unwrap_or(0));
        RealName { name, shortened: shortened(&letters), letters, library }
    };
    names.into_iter().map(real).collect()
});

fn letters(name: &str) -> String {
    name.replace('_', "").to_ascii_uppercase()
}

fn shortened(letters: &str) -> String {
    letters.replace("VERSION", "VER")
}

impl RealName {
    /// One slip away. Another letter in the first word makes another library, such as `CUDF_VERSION`, and a
    /// longer name another macro, such as `CUDA_ARCHS`.
    fn is_mistyped_as(&self, typed: &str) -> bool {
        let (library, rest) = self.letters.split_at(self.library);
        let is_near = |typed: &str, real: &str| strsim::osa_distance(typed, real) == 1;
        if let Some(typed_rest) = typed.strip_prefix(library) {
            return !typed_rest.starts_with(rest) && !typed_rest.ends_with(rest) && is_near(typed_rest, rest);
        }
        let count = |text: &str, letter: char| text.matches(letter).count();
        let has_same_letters = |typed: &str| typed.chars().all(|letter| count(typed, letter) == count(library, letter));
        let is_swapped =
            |typed: &str| typed.len() == library.len() && has_same_letters(typed) && is_near(typed, library);
        typed.strip_suffix(rest).is_some_and(is_swapped)
    }
}

impl Misspelling {
    pub fn of(name: &str) -> Option<Self> {
        if !could_be_misspelt(name) || is_real(name) {
            return None;
        }
        let typed = letters(name);
        let typed_shortened = shortened(&typed);
        let respelt = REAL_NAMES.iter().find(|real| real.shortened == typed_shortened).map(|real| real.name);
        let guessed = GUESSES.iter().find(|(guess, _)| *guess == typed_shortened).map(|(_, meant)| *meant);
        if let Some(meant) = respelt.or(guessed) {
            return Some(Self { meant, is_plausible: !name.starts_with('_') });
        }
        let mistyped = REAL_NAMES.iter().find(|real| real.is_mistyped_as(&typed))?;
        Some(Self { meant: mistyped.name, is_plausible: false })
    }
}

/// A quick first test, since every name in every condition is asked about.
fn could_be_misspelt(name: &str) -> bool {
    let bare = name.trim_matches('_');
    (7..=24).contains(&bare.len()) && bare.starts_with(['C', 'c', 'U', 'N', 'T']) && !bare.starts_with("CUT")
}

fn is_real(name: &str) -> bool {
    OF_COMPILER.contains(&name) || LOOKALIKES.contains(&name) || HeaderMacro::named(name).is_some()
}

#[cfg(test)]
mod tests {
    use super::Misspelling;

    #[test]
    fn slips_are_told_from_other_libraries_macros() {
        for (typed, meant) in [
            ("__CUDA_VERSION__", "CUDA_VERSION"),
            ("CDUA_VERSION", "CUDA_VERSION"),
            ("CUDART_VERISON", "CUDART_VERSION"),
            ("CUDA_RT_VERSION", "CUDART_VERSION"),
            ("CUDA_RUNTIME_VERSION", "CUDART_VERSION"),
            ("CUDA_ARCH", "__CUDA_ARCH__"),
            ("__CUDA_ARCH", "__CUDA_ARCH__"),
            ("__cuda_arch__", "__CUDA_ARCH__"),
            ("__CUDACC_VERSION_MAJOR__", "__CUDACC_VER_MAJOR__"),
            ("CUBLAS_VERSION_MAJOR", "CUBLAS_VER_MAJOR"),
        ] {
            assert_eq!(Misspelling::of(typed).map(|found| found.meant), Some(meant), "{typed}");
        }
        for name in
            "CUDA_VERSION CUDF_VERSION CUDAX_VERSION CUDNN_VERSION CUDA_ARCHS CUDA_ARCH_LIST __CUDA_API_VERSION \
            CUBLASLT_VERSION CUBE_VERSION __CUDA_ARCH__ NCCL_VERSION"
                .split(' ')
        {
            assert_eq!(Misspelling::of(name), None, "{name}");
        }
    }
}
