//! Runs libclang over one release's headers, as C and as CUDA C++.

use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use clang::diagnostic::Severity;
use clang::{Clang, Index, TranslationUnit};
use cuda_lsp_model::Release;
use cuda_lsp_model::api::{Entry, Kind, Library, Status};
use regex::Regex;

use super::declarations::{self, Declarations};
use super::history::{Snapshot, State};

const C_HEADERS: &str = "cuda_runtime.h cuda.h cuda_profiler_api.h cudaProfiler.h cuda_gl_interop.h cudaGL.h \
    cuda_egl_interop.h cudaEGL.h cuda_vdpau_interop.h cudaVDPAU.h cuda_d3d9_interop.h cudaD3D9.h \
    cuda_d3d10_interop.h cudaD3D10.h cuda_d3d11_interop.h cudaD3D11.h cuComplex.h nvrtc.h cublas_v2.h cublasLt.h \
    cublasXt.h nvblas.h cufft.h cufftXt.h curand.h cusparse.h cusolverDn.h cusolverSp.h cusolverRf.h cusolverMg.h \
    cusolverSp_LOWLEVEL_PREVIEW.h";

/// The graphics headers that the interop headers include. Empty stand-ins do, given the types below.
const FOREIGN_HEADERS: &str = "GL/gl.h EGL/egl.h EGL/eglext.h vdpau/vdpau.h d3d9.h d3d10_1.h d3d11.h";
const FOREIGN_NUMBERS: &str = "GLuint GLenum EGLint VdpDevice VdpGetProcAddress VdpVideoSurface VdpOutputSurface \
    EGLImageKHR EGLStreamKHR EGLSyncKHR IDirect3DDevice9 IDirect3DResource9 IDirect3DVertexBuffer9 IDXGIAdapter \
    ID3D10Device ID3D10Resource ID3D11Device ID3D11Resource";

/// Whether the packages of `release` that can be had hold the part of the toolkit that declares `entry`.
pub fn covers(release: Release, entry: &Entry) -> bool {
    let header = entry.header.to_ascii_lowercase();
    let cccl = matches!(entry.library, Library::Cub | Library::Thrust);
    match (release.major, release.minor) {
        (11, 2) => !header.contains("d3d") && !cccl,
        (11, 7) => !header.contains("profiler") && !cccl,
        _ => true,
    }
}

pub fn read(release: Release, include: &Path) -> Result<Snapshot> {
    let clang = Clang::new().map_err(|error| anyhow!("{error}; install libclang 19 or newer"))?;
    let scratch = tempfile::tempdir()?;
    for header in FOREIGN_HEADERS.split_whitespace().map(|header| scratch.path().join(header)) {
        fs::create_dir_all(header.parent().unwrap_or(scratch.path()))?;
        fs::write(header, "")?;
    }
    let reader = Reader { index: Index::new(&clang, false, false), release, include, scratch: scratch.path() };

    let mut snapshot = reader.library(C_HEADERS, "curand_kernel.h")?;
    // The first cuBLAS interface cannot be included beside the second, whose signatures win.
    for (name, declared) in reader.library("cublas.h", "")? {
        snapshot.entry(name).or_insert(declared);
    }
    snapshot.extend(reader.cccl()?);
    for library in Library::ALL.iter().filter(|library| **library != Library::Graph) {
        let expected = covers(release, &Entry::new("", *library, Kind::Function));
        let found = snapshot.values().any(|(entry, _)| entry.library == *library);
        ensure!(found || !expected, "{} has no {} headers; its names would look removed", include.display(), library);
    }
    Ok(snapshot)
}

struct Reader<'a> {
    index: Index<'a>,
    release: Release,
    include: &'a Path,
    scratch: &'a Path,
}

impl Reader<'_> {
    fn includes(&self, headers: &str) -> String {
        let present = headers.split_whitespace().filter(|header| self.include.join(header).exists());
        present.map(|header| format!("#include <{header}>\n")).collect()
    }

    fn parse(&self, source: &str, cuda: bool) -> Result<TranslationUnit<'_>> {
        let path = self.scratch.join("unit");
        fs::write(&path, source)?;
        let Release { major, minor } = self.release;
        // The two include guards keep out the device intrinsics, which only nvcc can parse.
        let cuda_flags = format!(
            "-x cuda -std=c++17 --cuda-host-only -nocudainc -nocudalib -D__CUDACC__ -D__CUDACC_VER_MAJOR__={major} \
             -D__CUDACC_VER_MINOR__={minor} -D__CUDACC_VER_BUILD__=0 -D__NV_NO_HOST_COMPILER_CHECK=1 \
             -D__COMMON_FUNCTIONS_H__ -D__DEVICE_FUNCTIONS_H__"
        );
        let language = if cuda { cuda_flags.as_str() } else { "-x c" };
        let mut arguments: Vec<String> = language.split_whitespace().map(str::to_owned).collect();
        arguments.extend(["-ferror-limit=0", "-w"].map(str::to_owned));
        let folders = [self.include.to_owned(), self.include.join("cccl"), self.scratch.to_owned()];
        arguments.extend(folders.iter().map(|folder| format!("-I{}", folder.display())));
        let mut parser = self.index.parser(&path);
        parser.arguments(&arguments).detailed_preprocessing_record(true).skip_function_bodies(true).keep_going(true);
        Ok(parser.parse()?)
    }

    /// A header that does not parse would make its names look removed, so any error stops the run.
    fn parse_cleanly(&self, source: &str, cuda: bool) -> Result<Declarations> {
        let unit = self.parse(source, cuda)?;
        let errors = unit.get_diagnostics().into_iter().filter(|found| found.get_severity() >= Severity::Error);
        let errors: Vec<String> = errors.map(|error| error.to_string()).collect();
        ensure!(errors.is_empty(), "{}", errors.join("\n"));
        Ok(declarations::collect(&unit, self.include))
    }

    fn library(&self, headers: &str, cuda_only_headers: &str) -> Result<Snapshot> {
        let types: String = FOREIGN_NUMBERS.split_whitespace().map(|name| format!("typedef int {name};\n")).collect();
        // The Direct3D headers leave the `struct` off `cudaArray`, which C does not allow.
        let source = format!(
            "{types}#include <cuda_runtime.h>\ntypedef struct cudaArray cudaArray;\n{}",
            self.includes(headers)
        );
        let c = self.parse_cleanly(&source, false)?;
        let cuda_source = format!("{source}{}", self.includes(&format!("{cuda_only_headers} {TEXTURES}")));
        let mut snapshot = declarations::merge(c, self.parse_cleanly(&cuda_source, true)?);
        self.add_version_values(&source, &mut snapshot)?;
        Ok(snapshot)
    }

    /// CUB and Thrust: the names directly in their namespaces, and their macros.
    fn cccl(&self) -> Result<Snapshot> {
        let root = [self.include.join("cccl"), self.include.to_owned()].into_iter().find(|r| r.join("cub").exists());
        let Some(root) = root else { return Ok(Snapshot::new()) };
        let public = Regex::new(
            r"^(cub/(cub|util_\w+|(block|device|grid|iterator|thread|warp)/\w+)\.cuh|thrust/((iterator|random|mr|type_traits|async)/)?\w+\.h)$",
        )?;
        let definition = Regex::new(r"(?m)^\s*#\s*define\s+((?:CUB|THRUST)_\w+|Cub\w+)")?;
        let mut source = "#include <cuda_runtime.h>\n#include <cub/cub.cuh>\n".to_owned();
        let mut snapshot = Snapshot::new();
        let mut headers: Vec<_> = ["cub", "thrust"].iter().flat_map(|top| files_below(&root.join(top))).collect();
        headers.sort();
        for path in headers {
            let header = path.strip_prefix(&root)?.to_string_lossy().into_owned();
            if public.is_match(&header) {
                source += &format!("#include <{header}>\n");
            }
            // Read from the text, since which macros are defined depends on the compiler.
            for found in definition.captures_iter(&String::from_utf8_lossy(&fs::read(&path)?)) {
                let library = if found[1].starts_with("THRUST") { Library::Thrust } else { Library::Cub };
                if !declarations::is_internal(&found[1]) {
                    let entry = Entry { header: header.clone(), ..Entry::new(&found[1], library, Kind::Macro) };
                    snapshot.insert(entry.name.clone(), (entry, Status::Present.into()));
                }
            }
        }
        snapshot.extend(super::namespaces::namespace_members(&self.parse(&source, true)?, &root));
        self.add_version_values("#include <cub/version.cuh>\n#include <thrust/version.h>\n", &mut snapshot)?;
        Ok(snapshot)
    }

    /// Has clang compute each version macro, as the value of an enumerator.
    fn add_version_values(&self, source: &str, snapshot: &mut Snapshot) -> Result<()> {
        let version = Regex::new(r"^[A-Z]+_(VERSION|VER_[A-Z]+|(MAJOR|MINOR|SUBMINOR)_VERSION)$")?;
        let names = snapshot.iter().filter(|(name, (entry, _))| entry.kind == Kind::Macro && version.is_match(name));
        let probes: String = names.map(|(name, _)| format!("enum {{ value_of_{name} = {name} }};\n")).collect();
        let unit = self.parse(&format!("{source}{probes}"), true)?;
        let probes = unit.get_entity().get_children().into_iter().filter(|entity| entity.is_in_main_file());
        for constant in probes.flat_map(|probe| probe.get_children()).filter(|c| !c.is_invalid_declaration()) {
            let name = constant.get_name().unwrap_or_default();
            let state = name.strip_prefix("value_of_").and_then(|name| snapshot.get_mut(name));
            if let (Some((_, State { detail, .. })), Some((value, _))) = (state, constant.get_enum_constant_value()) {
                *detail = value.to_string();
            }
        }
        Ok(())
    }
}

/// nvcc includes these by itself, through headers that are kept out.
const TEXTURES: &str = "cuda_texture_types.h cuda_surface_types.h";

fn files_below(folder: &Path) -> Vec<std::path::PathBuf> {
    let children = fs::read_dir(folder).into_iter().flatten().flatten().map(|child| child.path());
    children.flat_map(|child| if child.is_dir() { files_below(&child) } else { vec![child] }).collect()
}
