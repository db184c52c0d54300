//! The libraries in the index, and where NVIDIA documents them.

use crate::{Release, spelled_enum};

spelled_enum! {
    pub enum Library {
        Runtime = "runtime",
        Driver = "driver",
        Complex = "cucomplex",
        Blas = "cublas",
        BlasLt = "cublaslt",
        NvBlas = "nvblas",
        Fft = "cufft",
        Rand = "curand",
        Solver = "cusolver",
        Sparse = "cusparse",
        Rtc = "nvrtc",
        Graph = "nvgraph",
        Cub = "cub",
        Thrust = "thrust",
    }
}

/// The first release whose reference pages lie one folder deeper.
const DEEPER_PAGES: Release = Release::new(13, 4);

impl Library {
    pub fn title(self) -> &'static str {
        match self {
            Self::Runtime => "CUDA runtime",
            Self::Driver => "CUDA driver",
            Self::Complex => "cuComplex",
            Self::Blas => "cuBLAS",
            Self::BlasLt => "cuBLASLt",
            Self::NvBlas => "NVBLAS",
            Self::Fft => "cuFFT",
            Self::Rand => "cuRAND",
            Self::Solver => "cuSOLVER",
            Self::Sparse => "cuSPARSE",
            Self::Rtc => "NVRTC",
            Self::Graph => "nvGRAPH",
            Self::Cub => "CUB",
            Self::Thrust => "Thrust",
        }
    }

    /// Whether including `header` declares this library's names.
    pub fn has_header(self, header: &str) -> bool {
        let starts: &[&str] = match self {
            Self::Runtime => {
                &["cuda_", "cublas", "cufft", "curand", "cusolver", "cusparse", "vector_", "cub/", "thrust/"]
            }
            Self::Driver => &["cuda.h", "cudaGL", "cudaEGL", "cudaD3D", "cudaVDPAU", "cudaProfiler", "cudaTypedefs"],
            Self::Complex => &["cuComplex", "cublas", "cufft", "cusolver", "cusparse"],
            Self::Blas => &["cublas", "cusolver"],
            Self::BlasLt => &["cublasLt"],
            Self::Sparse => &["cusparse", "cusolverSp"],
            Self::Cub => &["cub/"],
            Self::Thrust => &["thrust/"],
            other => &[other.as_str()],
        };
        starts.iter().any(|start| header.starts_with(start))
    }

    /// The folder of its manual on NVIDIA's site.
    pub fn manual(self) -> &'static str {
        match self {
            Self::Runtime => "cuda-runtime-api",
            Self::Driver => "cuda-driver-api",
            Self::Complex => "cuda-math-api",
            Self::BlasLt => "cublas",
            other => other.as_str(),
        }
    }

    /// The page of a Doxygen `group`, in the current manual or in an `archived` one.
    pub fn page(self, group: &str, archived: Option<Release>) -> String {
        if matches!(self, Self::Cub | Self::Thrust) {
            return format!("https://nvidia.github.io/cccl/{self}/");
        }
        let site = match archived {
            None => "https://docs.nvidia.com/cuda".to_owned(),
            Some(release) if release <= Release::new(11, 0) => {
                format!("https://docs.nvidia.com/cuda/archive/{release}")
            }
            Some(release) => format!("https://docs.nvidia.com/cuda/archive/{release}.0"),
        };
        let manual = self.manual();
        if group.is_empty() {
            return format!("{site}/{manual}/index.html");
        }
        let deeper = archived.is_none_or(|release| release >= DEEPER_PAGES);
        let folder = if deeper { format!("{manual}/{}", manual.replace('-', "_")) } else { manual.to_owned() };
        format!("{site}/{folder}/group__{}.html", group.replace('_', "__"))
    }
}
