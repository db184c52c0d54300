//! Kernels: where they are, how they are launched, and what the compiler's figures mean.

mod launch;
mod names;
mod placing;
mod resources;
mod sites;
mod summary;

use cuda_lsp_model::hardware::{Demand, Hardware, Occupancy};
use cuda_lsp_model::{Arch, Compiled, Release, Span};

pub use launch::check_launches;
pub use names::{base_name, demangle};
pub use placing::{group, name_span};
pub use resources::{Budget, check_budget, check_resources};
pub(crate) use sites::sites;
pub use sites::{FunctionSite, LaunchSite};
pub use summary::{hover, lens};

/// The block size assumed when nothing gives one.
const USUAL_THREADS: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockOrigin {
    Launch,
    Bounds,
    Setting,
    Assumed,
}

/// One instantiation for one architecture.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Demangled.
    pub name: String,
    pub arch: Arch,
    /// `None` for an estimate.
    pub toolkit: Option<Release>,
    pub compiled: Compiled,
    pub threads: u32,
    pub threads_origin: BlockOrigin,
    pub dynamic_shared: u32,
}

/// All that one name in the source became.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub span: Span,
    /// Never empty.
    pub instances: Vec<Instance>,
}

impl Instance {
    pub fn new(
        compiled: Compiled,
        arch: Arch,
        toolkit: Option<Release>,
        launches: &[LaunchSite],
        setting: Option<u32>,
    ) -> Self {
        let name = demangle(&compiled.mangled);
        let launches: Vec<&LaunchSite> = launches.iter().filter(|launch| launch.kernel == base_name(&name)).collect();
        // A launch that cannot start has its own finding, and says nothing of occupancy.
        let starts = |threads: u32| {
            Hardware::of(arch).is_none_or(|it| {
                it.occupancy(Demand { threads, registers: compiled.figures.registers, shared: 0 }).blocks > 0
            })
        };
        let fits = |threads: &u32| *threads <= compiled.most_threads.unwrap_or(u32::MAX) && starts(*threads);
        let launched = launches
            .iter()
            .filter_map(|launch| Some((u32::try_from(launch.threads()?).ok().filter(fits)?, launch.shared)))
            .max();
        let (threads, threads_origin) = (launched.map(|(threads, _)| (threads, BlockOrigin::Launch)))
            .or(compiled.most_threads.map(|threads| (threads, BlockOrigin::Bounds)))
            .or(setting.map(|threads| (threads, BlockOrigin::Setting)))
            .unwrap_or((USUAL_THREADS, BlockOrigin::Assumed));
        let dynamic_shared = launched.and_then(|(_, shared)| shared?.try_into().ok()).unwrap_or(0);
        Self { name, arch, toolkit, compiled, threads, threads_origin, dynamic_shared }
    }

    fn cost(&self) -> [u32; 3] {
        let figures = self.compiled.figures;
        [figures.spill_stores, figures.stack, figures.registers]
    }

    pub fn demand(&self) -> Demand {
        let figures = self.compiled.figures;
        Demand {
            threads: self.threads,
            registers: figures.registers,
            shared: figures.shared.saturating_add(self.dynamic_shared),
        }
    }

    pub fn occupancy(&self) -> Option<Occupancy> {
        Hardware::of(self.arch).filter(|_| self.compiled.is_kernel).map(|hardware| hardware.occupancy(self.demand()))
    }

    /// `256 threads, as launched`.
    pub fn block_text(&self) -> String {
        let origin = match self.threads_origin {
            BlockOrigin::Launch => "as launched",
            BlockOrigin::Bounds => "its launch bounds",
            BlockOrigin::Setting => "the `block-size` setting",
            BlockOrigin::Assumed => "assumed",
        };
        format!("{} threads, {origin}", self.threads)
    }

    /// `8 fewer registers gives 50%`.
    pub fn next_step(&self) -> Option<String> {
        let (hardware, demand) = (Hardware::of(self.arch)?, self.demand());
        let by_registers = hardware.register_steps(demand).into_iter().next().map(|(registers, next)| {
            format!(
                "{} gives {}",
                cuda_lsp_model::words::count((demand.registers - registers) as usize, "fewer register"),
                next.percent()
            )
        });
        let by_shared = || {
            hardware.shared_step(demand).map(|(shared, next)| {
                format!("{} B less shared memory gives {}", demand.shared - shared, next.percent())
            })
        };
        by_registers.or_else(by_shared)
    }
}

impl Kernel {
    /// In the order of its instances.
    pub fn archs(&self) -> Vec<Arch> {
        let mut seen = rustc_hash::FxHashSet::default();
        self.instances.iter().map(|instance| instance.arch).filter(|arch| seen.insert(*arch)).collect()
    }

    /// With the instances that are `wanted`, if any is.
    pub fn only(&self, wanted: impl Fn(&Instance) -> bool) -> Option<Self> {
        let instances: Vec<Instance> = self.instances.iter().filter(|instance| wanted(instance)).cloned().collect();
        (!instances.is_empty()).then(|| Self { span: self.span.clone(), instances })
    }

    /// The one that spills most or, failing that, takes most registers.
    pub fn worst(&self) -> &Instance {
        self.instances.iter().rev().max_by_key(|instance| instance.cost()).expect("never empty")
    }

    pub fn worst_on(&self, arch: Arch) -> Option<&Instance> {
        self.instances.iter().rev().filter(|instance| instance.arch == arch).max_by_key(|instance| instance.cost())
    }
}
