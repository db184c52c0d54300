//! `launch-invalid`: a launch that the driver refuses.

use cuda_lsp_model::hardware::{DEFAULT_SHARED, Demand, Hardware, MOST_THREADS};
use cuda_lsp_model::{Arch, Certainty, Finding, Matrix, Rule, Severity, words};
use rustc_hash::FxHashMap;

use super::{Instance, LaunchSite, MatchesCompiled, NameParts, base_name};

const MOST_BLOCK: [i64; 3] = [1024, 1024, 64];
const MOST_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];

/// `instances` adds the checks that need the compiler's figures, and may be empty.
pub fn check_launches(launches: &[LaunchSite], matrix: &Matrix, instances: &[Instance]) -> Vec<Finding> {
    let mut by_name: FxHashMap<&str, Vec<&Instance>> = FxHashMap::default();
    for instance in instances {
        by_name.entry(base_name(&instance.name)).or_default().push(instance);
    }
    let finding = |launch: &LaunchSite| {
        // If the kernel may be one that another file defines, the figures of those that we have say nothing.
        let named = by_name.get(launch.callee.name.as_str()).filter(|_| launch.callee.is_defined_here());
        let mut own: Vec<&Instance> = named.cloned().unwrap_or_default();
        own.retain(|instance| launch.callee.may_mean(&NameParts::of(&instance.name), &instance.compiled));
        let (is_certain, message) = shape(launch)
            .map(|message| (true, message))
            .or_else(|| written_bounds(launch))
            .or_else(|| compiled_bounds(launch, matrix, &own))
            .or_else(|| registers(launch, matrix, &own))
            .or_else(|| shared(launch, matrix, &own))?;
        let is_compiled = matrix.narrow(&launch.presence, |cell| cell.arch.is_none()).best();
        let severity = if is_certain && is_compiled == Certainty::Yes { Severity::Error } else { Severity::Warning };
        launch.presence.is_possible().then(|| Finding::new(Rule::LaunchInvalid, severity, launch.span.clone(), message))
    };
    let mut findings: Vec<Finding> = launches.iter().filter_map(finding).collect();
    // One launch may be made in several ways, of which the worst counts.
    findings.sort_by_key(|finding| (finding.span.start, std::cmp::Reverse(finding.severity)));
    findings.dedup_by_key(|finding| finding.span.start);
    findings
}

fn shape(launch: &LaunchSite) -> Option<String> {
    if let Some(threads) = launch.threads().filter(|threads| *threads > i64::from(MOST_THREADS)) {
        return Some(format!("A block holds at most {MOST_THREADS} threads, and this launch asks for {threads}."));
    }
    for (what, sizes, limits) in [("block", launch.block, MOST_BLOCK), ("grid", launch.grid, MOST_GRID)] {
        for ((axis, size), most) in ["x", "y", "z"].into_iter().zip(sizes).zip(limits) {
            if let Some(size) = size.filter(|size| !(1..=most).contains(size)) {
                return Some(format!(
                    "A {what}'s {axis} size lies between 1 and {most}, and this launch asks for {size}."
                ));
            }
        }
    }
    None
}

/// A definition in another file may have other bounds than the declaration here.
fn written_bounds(launch: &LaunchSite) -> Option<(bool, String)> {
    let (threads, most) = (launch.threads()?, launch.callee.most_threads().filter(|most| *most > 0)?);
    let name = &launch.callee.name;
    let message = format!("`{name}` has `__launch_bounds__({most})`, and this launch asks for {threads} threads.");
    (threads > most).then(|| (launch.callee.is_defined_here(), message))
}

/// Bounds that only the compiler can work out, such as a template's.
fn compiled_bounds(launch: &LaunchSite, matrix: &Matrix, instances: &[&Instance]) -> Option<(bool, String)> {
    let threads = u32::try_from(launch.threads()?).ok()?;
    let most_on = |arch: Arch| {
        let own = instances.iter().filter(|instance| instance.arch == arch);
        own.map(|instance| instance.compiled.most_threads.unwrap_or(u32::MAX)).max().filter(|most| *most < threads)
    };
    let failing: Vec<Arch> = matrix.archs().iter().copied().filter(|arch| most_on(*arch).is_some()).collect();
    let message = format!(
        "The launch bounds of `{}` allow {} threads on {}, and this launch asks for {threads}.",
        launch.callee.name,
        most_on(*failing.first()?)?,
        words::and(&failing)
    );
    Some((is_certain(launch, matrix, &failing), message))
}

/// Whether failing on `failing` makes the launch certainly fail somewhere.
fn is_certain(launch: &LaunchSite, matrix: &Matrix, failing: &[Arch]) -> bool {
    !matrix.archs_guessed && (!launch.is_conditional || matrix.archs().iter().all(|arch| failing.contains(arch)))
}

/// A launch may mean any of `instances`, so only the cheapest counts.
fn least(instances: &[&Instance], arch: Arch, figure: impl Fn(&Instance) -> u32) -> Option<u32> {
    instances
        .iter()
        .filter(|instance| instance.arch == arch && instance.toolkit.is_some())
        .map(|instance| figure(instance))
        .min()
}

fn registers(launch: &LaunchSite, matrix: &Matrix, instances: &[&Instance]) -> Option<(bool, String)> {
    let threads = u32::try_from(launch.threads()?).ok()?;
    let too_many = |arch: &Arch| {
        let (hardware, registers) =
            (Hardware::of(*arch)?, least(instances, *arch, |instance| instance.compiled.figures.registers)?);
        let fits = |threads: &u32| hardware.occupancy(Demand { threads: *threads, registers, shared: 0 }).blocks > 0;
        (!fits(&threads)).then(|| (*arch, registers, (1..threads).rev().find(fits).unwrap_or(0)))
    };
    let failing: Vec<_> = matrix.archs().iter().filter_map(too_many).collect();
    let (_, registers, most) = failing.first()?;
    let archs: Vec<Arch> = failing.iter().map(|(arch, ..)| *arch).collect();
    let message = format!(
        "{threads} threads of {registers} registers do not fit a block on {}. Launch at most {most}, or add `__launch_bounds__({threads})`.",
        words::and(&archs)
    );
    Some((is_certain(launch, matrix, &archs), message))
}

fn shared(launch: &LaunchSite, matrix: &Matrix, instances: &[&Instance]) -> Option<(bool, String)> {
    let dynamic = launch.shared.filter(|bytes| *bytes > 0)?;
    let total = |arch: Arch| {
        dynamic.saturating_add(least(instances, arch, |instance| instance.compiled.figures.shared).unwrap_or(0).into())
    };
    let limit = |arch: Arch| Hardware::of(arch).map_or(i64::MAX, |hardware| hardware.shared_per_block.into());
    let failing: Vec<Arch> = matrix.archs().iter().copied().filter(|arch| total(*arch) > limit(*arch)).collect();
    if let Some(&first) = failing.first() {
        let limits = words::and(failing.iter().map(|arch| format!("{} on {arch}", limit(*arch))));
        let message =
            format!("This launch takes {} bytes of shared memory, and a block can have {limits}.", total(first));
        return Some((is_certain(launch, matrix, &failing), message));
    }
    let bytes = matrix.archs().iter().map(|arch| total(*arch)).min().filter(|bytes| *bytes > DEFAULT_SHARED.into())?;
    let cure = "`cudaFuncSetAttribute` with `cudaFuncAttributeMaxDynamicSharedMemorySize`";
    match launch.opt_in {
        Some(allowed) if allowed >= dynamic => None,
        Some(allowed) => Some((
            false,
            format!(
                "This launch asks for {dynamic} bytes of dynamic shared memory, and the file opts in to {allowed}."
            ),
        )),
        None => Some((
            false,
            format!("{bytes} bytes of shared memory is over 48 KiB, and this file does not opt in. Call {cure} first."),
        )),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::check_marked;

    #[test]
    fn limits_that_need_no_compiler() {
        check_marked(
            "13.0 sm_80 sm_86",
            r"
            __global__ void __launch_bounds__(128) small() {}
            __global__ void k() {}
            __global__ void opted() {}
            __global__ void helped() {}
            void through_a_helper() { allow(reinterpret_cast<void *>(&helped)); helped<<<1, 1, 64 << 10>>>(); }
            void run(int n) {
              k<<<1, dim3(32, 32)>>>(); k<<<1, dim3(32, 33)>>>();
              //                        ^ error: launch-invalid
              k<<<dim3(n, 70000), n>>>();
            //^ error: launch-invalid
              cudaLaunchKernel((void *) small, 1, 256, 0, 0, 0);
            //^^^^^^^^^^^^^^^^ error: launch-invalid
              k<<<1, 1, 64 << 10>>>();
            //^ warning: launch-invalid
              cudaFuncSetAttribute(opted, cudaFuncAttributeMaxDynamicSharedMemorySize, n);
              opted<<<1, 1, 64 << 10>>>();
              opted<<<1, 1, 128 << 10>>>();
            //^^^^^ error: launch-invalid
              if (n) opted<<<1, 1, 128 << 10>>>();
              //     ^^^^^ warning: launch-invalid
            }",
        );
    }

    #[test]
    fn a_launch_is_held_to_the_bounds_of_the_kernel_that_it_means() {
        check_marked(
            "13.0 sm_80",
            r"
            namespace lib { inline namespace v1 { __global__ void __launch_bounds__(64) k(float *p) {} } }
            namespace mine { namespace { __global__ void k(float *p) {} } void late(); }
            namespace short_name = lib;
            __global__ void __launch_bounds__(64) twice(int *p) {}
            __global__ void twice(float *p);
            __global__ void __launch_bounds__(64) far();
            __global__ void __launch_bounds__(64) k(float *p) {}
            void mine::late() { k<<<1, 128>>>(0); }
            void run(int *whole, float *real) {
              mine::k<<<1, 128>>>(0); unseen::k<<<1, 128>>>(0);
              lib::k<<<1, 128>>>(0);
              //   ^ error: launch-invalid
              short_name::k<<<1, 128>>>(0);
              //          ^ error: launch-invalid
              { using mine::k; k<<<1, 128>>>(0); }
              k<<<1, 128>>>(0);
            //^ error: launch-invalid
              twice<<<1, 128>>>(real); twice<<<1, 128>>>(unknown());
              twice<<<1, 128>>>(whole);
            //^^^^^ error: launch-invalid
              far<<<1, 128>>>();
            //^^^ warning: launch-invalid
            }",
        );
    }

    #[test]
    fn an_opt_in_counts_for_its_own_kernel_and_instantiation() {
        check_marked(
            "13.0 sm_80",
            r"
            namespace lib { template <int N> __global__ void k() {} }
            namespace mine { template <int N> __global__ void k() {} }
            using namespace lib;
            void run() {
              cudaFuncSetAttribute(k<1>, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10);
              lib::k<1><<<1, 1, 64 << 10>>>();
              lib::k<2><<<1, 1, 64 << 10>>>();
              //   ^ warning: launch-invalid
              mine::k<1><<<1, 1, 64 << 10>>>();
              //    ^ warning: launch-invalid
            }",
        );
    }
}
