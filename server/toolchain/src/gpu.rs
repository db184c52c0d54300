//! The local GPUs. The driver is asked in a child process, since loading it can panic or hang.

use std::process::Command;
use std::time::Duration;

use cuda_lsp_model::{Arch, Release};
use serde::{Deserialize, Serialize};

use crate::process::{Cancel, run};

/// The hidden command that runs [`ask_driver`].
pub const PROBE_COMMAND: &str = "probe-gpu";
const TIME_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gpu {
    pub name: String,
    /// 90 for sm_90.
    pub capability: u16,
    /// The newest CUDA that the driver supports, as `CUDA_VERSION` spells it.
    pub driver_version: i64,
}

impl Gpu {
    pub fn arch(&self) -> Arch {
        Arch::plain(self.capability)
    }

    pub fn driver(&self) -> Option<Release> {
        Release::from_macro_value(self.driver_version)
    }
}

/// The error says why there is none.
pub fn probe() -> Result<Vec<Gpu>, String> {
    let mut command = Command::new(std::env::current_exe().map_err(|error| error.to_string())?);
    // Windows looks for the driver's library in the working folder too, which must not be a project.
    command.arg(PROBE_COMMAND).current_dir(std::env::temp_dir());
    let output = run(command, TIME_LIMIT, &Cancel::default()).map_err(|error| format!("the driver {error}"))?;
    let answer = output.text.lines().last().and_then(|line| serde_json::from_str(line).ok());
    answer.unwrap_or(Err("the driver crashed".to_owned()))
}

/// Runs in the child, and gives the line that [`probe`] reads.
pub fn ask_driver() -> String {
    std::panic::set_hook(Box::new(|_| {}));
    let answer = std::panic::catch_unwind(|| gpus().map_err(|error| format!("the driver says {:?}", error.0)));
    serde_json::to_string(&answer.unwrap_or(Err("no NVIDIA driver is installed".to_owned()))).expect("plain data")
}

#[expect(unsafe_code, reason = "cudarc has no safe way to ask these without making a context, which takes GPU memory")]
fn gpus() -> Result<Vec<Gpu>, cudarc::driver::DriverError> {
    use cudarc::driver::sys::CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    };
    use cudarc::driver::{result, sys};
    result::init()?;
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    let gpu = |ordinal| {
        let device = result::device::get(ordinal)?;
        // SAFETY: the driver has just given us this device.
        let attribute = |attribute| unsafe { result::device::get_attribute(device, attribute) };
        let capability = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Gpu {
            name: result::device::get_name(device)?,
            capability: capability as u16,
            driver_version: version.into(),
        })
    };
    (0..result::device::get_count()?).map(gpu).collect()
}
