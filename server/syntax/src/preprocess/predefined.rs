//! The macros that nvcc and the toolkit's headers define in each cell.

use cuda_lsp_model::api::{Entry, Kind, Library, Status};
use cuda_lsp_model::header_macros::{Dialect, HeaderMacro};
use cuda_lsp_model::{Arch, Cell, Certainty, Misspelling, Presence, Release, Suffix, toolkits};

use super::value::{Value, parse_integer};
use super::{Language, Place, Unit};

#[derive(Clone, Copy)]
pub(super) struct Predefined {
    pub defined: Certainty,
    pub value: Value,
    /// Every value that it may have. Wider than `value` where that assumes what is only likely.
    pub possible: Value,
}

const UNDEFINED: Predefined = Predefined::new(Certainty::No, Value::Between(0, 0));
const UNKNOWN: Predefined = Predefined::new(Certainty::Maybe, Value::UNKNOWN);
const PROBABLY_UNDEFINED: Predefined =
    Predefined { defined: Certainty::Unlikely, possible: Value::UNKNOWN, ..UNDEFINED };

impl Predefined {
    const fn new(defined: Certainty, value: Value) -> Self {
        Self { defined, value, possible: value }
    }
}

impl From<Language> for Dialect {
    fn from(language: Language) -> Self {
        match language {
            Language::Cuda => Self::Cuda,
            Language::Cxx => Self::Cxx,
            Language::C => Self::C,
        }
    }
}

fn defined_as(value: Value) -> Predefined {
    Predefined::new(Certainty::Yes, value)
}

fn number(value: Option<impl Into<i64>>) -> Predefined {
    value.map_or(UNDEFINED, |value| defined_as(Value::exactly(value)))
}

/// Set by other vendors' compilers, or by builds for their GPUs.
pub(super) fn is_foreign(name: &str) -> bool {
    const COMPILERS: [&str; 10] = [
        // From an nvcc far older than any that we know, which could emulate a GPU.
        "__DEVICE_EMULATION__",
        "__CUDA__",
        "__CUDACC_RTC__",
        "__NVCOMPILER",
        "__NVCOMPILER_CUDA__",
        "_NVHPC_CUDA",
        "__AMDGCN__",
        "__SYCL_DEVICE_ONLY__",
        "__OPENCL_VERSION__",
        "__METAL_VERSION__",
    ];
    let is_vendor = |part: &str| matches!(part, "HIP" | "HIPCC" | "HIPBLAS" | "ROCM" | "HCC" | "MUSA" | "MUSACC");
    let is_negated = |part: &str| matches!(part, "NVIDIA" | "NVCC" | "CUDA" | "NO" | "NOT" | "DISABLE" | "WITHOUT");
    COMPILERS.contains(&name)
        || name.starts_with("__gfx")
        || name.split('_').any(is_vendor) && !name.split('_').any(is_negated)
}

/// A header of C, C++, OpenMP or POSIX, which defines nothing of CUDA's.
pub fn is_standard_header(name: &str) -> bool {
    const C: &str = "assert complex ctype dlfcn errno fcntl fenv float inttypes limits locale math memory omp pthread \
        signal stdarg stdbool stddef stdint stdio stdlib string strings time unistd";
    let is_c = name.strip_suffix(".h").is_some_and(|stem| C.split(' ').any(|known| known == stem));
    is_c || name.starts_with("sys/") || !name.contains(['.', '/'])
}

/// A header of the system or of a common library that includes none of the toolkit's. It may declare anything else.
pub fn is_header_without_cuda(name: &str) -> bool {
    const FILES: &str = "mpi getopt dirent malloc alloca libgen semaphore sched poll termios execinfo cxxabi numa \
        wchar stdatomic netdb ifaddrs resolv glob endian setjmp syscall syslog pwd unwind pthread_np features cpuid \
        arm_neon arm_sve altivec riscv_vector wasm_simd128 TargetConditionals \
        windows Windows io direct process conio tchar crtdbg winsock2 WinSock2 ws2tcpip wincrypt shlwapi shellapi \
        zlib png jpeglib fftw3 hdf5 cblas lapacke mkl Python jni lua";
    const FOLDERS: &str = "linux arpa net netinet asm bits mach android Accelerate CoreFoundation GL GLFW EGL CL OpenCL \
        vulkan X11 openssl curl gtest gmock benchmark catch2 tbb fmt spdlog glog gflags nlohmann rapidjson yaml-cpp \
        pybind11 numpy";
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    name.strip_suffix(".h").is_some_and(|stem| is_among(FILES, stem) || stem.ends_with("intrin"))
        || name.split_once('/').is_some_and(|(folder, _)| is_among(FOLDERS, folder))
}

/// The value of a library's version macro. Updates of a release may raise its last digits.
fn library_version(entry: &Entry, release: Release) -> Value {
    let value_at = |release: &Release| entry.detail_at(*release).and_then(parse_integer);
    let is_whole = entry.name.ends_with("_VERSION") && !entry.name.contains("MINOR");
    match value_at(&release) {
        Some(_) if entry.name.ends_with("_PATCH") || entry.name.ends_with("_BUILD") => Value::Between(0, 999),
        Some(value) => Value::exactly(value),
        None if is_whole || entry.name.ends_with("_MAJOR") => {
            let releases = || toolkits::releases().into_iter();
            let before = releases().filter(|other| *other < release).filter_map(|other| value_at(&other)).next_back();
            let after = releases().filter(|other| *other > release).find_map(|other| value_at(&other));
            Value::Between(before.unwrap_or(1), after.unwrap_or(i64::from(i32::MAX)))
        }
        None => Value::UNKNOWN,
    }
}

fn family_macro(cell: Cell, wanted: impl Fn(Suffix) -> bool) -> Option<i64> {
    let arch = cell.arch.filter(|arch| wanted(arch.suffix) && cell.release >= Release::new(12, 9))?;
    Some(arch.macro_value())
}

impl Unit<'_> {
    /// Code defines these away for other compilers. With nvcc they keep their meaning.
    pub(super) fn is_cuda_keyword(&self, name: &str) -> bool {
        self.options.language == Language::Cuda
            && matches!(name, "__global__" | "__device__" | "__host__" | "__shared__" | "__launch_bounds__")
    }

    /// What a name that the code does not define at `place` stands for: cell by cell, or one answer for all.
    pub(super) fn predefined(&self, name: &str, place: Place) -> Vec<Predefined> {
        let cells = self.matrix.cells().iter().copied();
        if self.of_compiler(name, self.matrix.cells()[0]).is_some() {
            return cells.filter_map(|cell| self.of_compiler(name, cell)).collect();
        }
        let is_of_cccl = || name.starts_with("CCCL_") || self.index.library_of(name).is_some_and(Library::is_of_cccl);
        if self.options.downloads_cccl && is_of_cccl() {
            return vec![UNKNOWN];
        }
        if let Some(wanted) = HeaderMacro::named(name) {
            return self.of_headers(wanted, place);
        }
        let may_be_there = |entry: &Entry| !entry.library.is_optional() || self.includes_library(entry.library);
        if let Some(entry) = self.index.get(name).filter(|entry| entry.kind == Kind::Macro && may_be_there(entry)) {
            let is_included = self.includes_library(entry.library);
            let defined = if is_included || !name.contains("_VER") { Certainty::Yes } else { Certainty::Likely };
            let of_release = |cell: Cell| match entry.status_at(cell.release).missing() {
                Certainty::Yes => UNDEFINED,
                Certainty::No => Predefined::new(defined, library_version(entry, cell.release)),
                missing => Predefined::new(!missing, Value::UNKNOWN),
            };
            return cells.map(of_release).collect();
        }
        let is_reserved = name.starts_with('_');
        let everywhere = if self.macros.is_owned(name, place) || is_foreign(name) {
            UNDEFINED
        } else if let Some(misspelt) = self.of_misspelling(name, place) {
            misspelt
        } else if self.options.lists_every_define && !is_reserved && self.foreign_header_from.is_none() {
            Predefined::new(Certainty::Unlikely, Value::Truth(Certainty::Unlikely))
        } else {
            UNKNOWN
        };
        vec![everywhere]
    }

    /// Whether what `name` stands for depends on which headers have been included.
    pub(super) fn rests_on_unread_headers(&self, name: &str) -> bool {
        let may_be_of_header = || {
            !name.starts_with('_') && name.contains("_VER")
                || HeaderMacro::named(name).is_some()
                || Misspelling::of(name).is_some()
        };
        self.of_compiler(name, self.matrix.cells()[0]).is_none() && may_be_of_header()
    }

    fn build_seems_to_define(&self, name: &str) -> bool {
        self.options.unread_build.as_ref().is_some_and(|build| build.seems_to_define.iter().any(|set| set == name))
    }

    /// A version macro or an include guard of the toolkit's headers.
    fn of_headers(&self, wanted: &HeaderMacro, place: Place) -> Vec<Predefined> {
        let by_headers = self.unread.define(wanted, place, &self.branches, self.matrix);
        let is_of_build = self.build_seems_to_define(wanted.name);
        let of_version = |cell: &Cell, defined: Certainty| {
            let value = self.version_value(wanted.name, cell.release);
            // Code that compares a version expects it to be there, so a header that may define it probably does.
            let probably = Predefined { defined: Certainty::Likely, value, possible: value.or_zero() };
            match defined {
                Certainty::Yes => defined_as(value),
                _ if is_of_build => Predefined { possible: Value::UNKNOWN, ..probably },
                Certainty::Likely | Certainty::Maybe => probably,
                Certainty::No if self.options.unread_build.is_none() => UNDEFINED,
                Certainty::No | Certainty::Unlikely => PROBABLY_UNDEFINED,
            }
        };
        let of_guard = |defined: Certainty| match defined {
            Certainty::No => UNDEFINED,
            Certainty::Maybe if self.macros.is_owned(wanted.name, place) => UNDEFINED,
            _ => Predefined::new(defined, Value::UNKNOWN),
        };
        let of_cell = |(cell, defined): (&Cell, &Certainty)| {
            if wanted.is_version() { of_version(cell, *defined) } else { of_guard(*defined) }
        };
        self.matrix.cells().iter().zip(by_headers.cells()).map(of_cell).collect()
    }

    fn version_value(&self, name: &str, release: Release) -> Value {
        if matches!(name, "CUDA_VERSION" | "CUDART_VERSION" | "__CUDART_API_VERSION") {
            return Value::exactly(release.macro_value());
        }
        match self.index.get(name) {
            Some(entry) => library_version(entry, release),
            None => self.cccl_version(name, release).map_or(Value::UNKNOWN, Value::exactly),
        }
    }

    /// `None` unless `name` is a misspelt version or architecture macro that nothing seems to define.
    fn of_misspelling(&self, name: &str, place: Place) -> Option<Predefined> {
        let misspelling = Misspelling::of(name)?;
        let foreign = self.unread.has_foreign(place, &self.branches);
        let is_anothers = misspelling.is_plausible && foreign.is_possible();
        if is_anothers || self.macros.is_mentioned(name) || self.build_seems_to_define(name) {
            return None;
        }
        let is_all_known = foreign == Certainty::No && self.options.unread_build.is_none();
        Some(if is_all_known { UNDEFINED } else { PROBABLY_UNDEFINED })
    }

    /// CCCL's version is CUB's, under other names.
    fn cccl_version(&self, name: &str, release: Release) -> Option<i64> {
        let weights = match name {
            "CCCL_VERSION" => [1_000_000, 1000, 1],
            "CCCL_MAJOR_VERSION" => [1, 0, 0],
            "CCCL_MINOR_VERSION" => [0, 1, 0],
            "CCCL_PATCH_VERSION" => [0, 0, 1],
            _ => return None,
        };
        let version = parse_integer(self.index.get("CUB_VERSION")?.detail_at(release)?)?;
        Some(version / 100_000 * weights[0] + version / 100 % 1000 * weights[1] + version % 100 * weights[2])
    }

    fn of_compiler(&self, name: &str, cell: Cell) -> Option<Predefined> {
        let is_cuda = self.options.language == Language::Cuda;
        let with_nvcc = |value: Predefined| if is_cuda { value } else { UNDEFINED };
        if let Some(feature) = name.strip_prefix("__CUDA_ARCH_FEAT_SM").and_then(|rest| rest.strip_suffix("_ALL")) {
            let wanted = format!("{feature}a").parse::<Arch>().ok()?;
            return Some(number((cell.arch == Some(wanted)).then_some(1)));
        }
        Some(match name {
            "CUDART_VERSION" if is_cuda => number(Some(cell.release.macro_value())),
            // Since CUDA 9.0 a string, which stops the build wherever a condition asks for its value.
            "__CUDACC_VER__" if cell.release >= Release::new(9, 0) => with_nvcc(number(Some(0))),
            "__CUDACC__" | "__NVCC__" => with_nvcc(number(Some(1))),
            "__CUDACC_VER_MAJOR__" | "__CUDA_API_VER_MAJOR__" => with_nvcc(number(Some(cell.release.major))),
            "__CUDACC_VER_MINOR__" | "__CUDA_API_VER_MINOR__" => with_nvcc(number(Some(cell.release.minor))),
            "__CUDACC_VER_BUILD__" => with_nvcc(defined_as(Value::Between(1, 999))),
            "__CUDA_ARCH__" => number(cell.arch.map(|arch| arch.macro_value())),
            "__CUDA_ARCH_SPECIFIC__" => number(family_macro(cell, |suffix| suffix == Suffix::Specific)),
            "__CUDA_ARCH_FAMILY_SPECIFIC__" => number(family_macro(cell, |suffix| suffix != Suffix::None)),
            "__CUDA_ARCH_LIST__" if cell.release < Release::new(11, 5) => UNDEFINED,
            "__CUDA_ARCH_LIST__" => {
                // In `#if` the commas are operators, so the list stands for its last and highest member.
                let highest = || self.matrix.arch_list(cell.release).pop();
                let is_known = self.matrix.is_one_command || self.matrix.archs().len() == 1;
                with_nvcc(if is_known { number(highest()) } else { defined_as(Value::UNKNOWN) })
            }
            "__cplusplus" if self.options.language == Language::C => UNDEFINED,
            "__cplusplus" => defined_as(Value::Between(199_711, 209_999)),
            _ => return None,
        })
    }

    /// A function-like macro of the compiler, applied to `arguments`.
    pub(super) fn predefined_call(&self, name: &str, arguments: &str) -> Option<Presence> {
        let wanted = parse_integer(arguments);
        match name {
            "__CUDA_HAS_ARCH_SPECIFIC" => Some(
                self.matrix
                    .presence(|cell| family_macro(cell, |suffix| suffix == Suffix::Specific) == wanted.map(|n| n * 10)),
            ),
            "__has_include" if matches!(arguments, "<cuda.h>" | "<cuda_runtime.h>" | "<cuda_runtime_api.h>") => {
                Some(self.everywhere.clone())
            }
            "__has_include" => {
                let header = self.index.header(arguments.trim_matches(['<', '>', '"']))?;
                // A toolkit can be installed without its libraries.
                let is_core = header.library.is_of_cccl() || header.library == Library::Runtime;
                Some(self.matrix.presence(|cell| match header.status_at(cell.release) {
                    Status::Absent => Certainty::No,
                    status if status.is_present() && is_core => Certainty::Yes,
                    _ => Certainty::Maybe,
                }))
            }
            _ => None,
        }
    }
}
