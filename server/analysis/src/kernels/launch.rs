//! A launch as the rules see it: with the compiled kernels that it may mean.

use cuda_lsp_model::{Arch, Matrix};
use cuda_lsp_semantics::LaunchSite;

use super::instance::Instance;

pub(crate) struct Launch<'a> {
    pub site: &'a LaunchSite,
    pub matrix: &'a Matrix,
    /// Empty before a compile, and if the kernel may be one that another file defines.
    pub instances: Vec<&'a Instance>,
}

impl Launch<'_> {
    pub fn instances_on(&self, arch: Arch) -> impl Iterator<Item = &Instance> {
        self.instances.iter().copied().filter(move |instance| instance.arch == arch)
    }

    /// A figure from the compiler. The launch may mean any of its instances, so only the cheapest counts.
    pub fn least(&self, arch: Arch, figure: impl Fn(&Instance) -> u32) -> Option<u32> {
        self.instances_on(arch).filter(|instance| instance.toolkit.is_some()).map(figure).min()
    }
}
