use cuda_lsp_model::hardware::{DEFAULT_SHARED, Demand, Hardware, MOST_THREADS};
use cuda_lsp_model::{Arch, Cell, Certainty, Finding, Matrix, Presence, Rule, words};
use cuda_lsp_semantics::{Guard, OptIn, Semantics, StatusUse};

use crate::check::Check;
use crate::failure::{Cause, Doubt, Failure};
use crate::kernels::{Launch, LaunchSite};

pub const RULE: Rule = Rule::named("launch-invalid");

pub(super) const MANUAL: &str = r"
A launch that the driver refuses.

It checks block and grid sizes, `__launch_bounds__`, registers times threads, and shared memory. More than 48 KiB
without an opt-in is a warning, since another file may opt in. An opt-in to more than a GPU has is reported too.
What only some GPUs refuse is a warning if an `if` leads to it, in its own function or in each of the file's callers,
or if the file tests the GPU elsewhere.

```cuda fails
// cuda-lsp check --arch sm_80
__global__ void k() {}
void run() { k<<<1, dim3(64, 32)>>>(); }
```

```cuda fixed
// cuda-lsp check --arch sm_80
__global__ void k() {}
void run() { k<<<2, dim3(32, 32)>>>(); }
```
";

pub(super) struct Checker;

impl Check for Checker {
    fn cuda(&self, file: &Semantics, findings: &mut Vec<Finding>) {
        let mut found: Vec<Finding> =
            file.opt_ins().iter().filter_map(|opt_in| opt_in_past_the_hardware(file, opt_in)).collect();
        // One call may be made with several sizes, of which the worst counts.
        found.sort_by_key(|finding| (finding.span.start, std::cmp::Reverse(finding.severity)));
        found.dedup_by_key(|finding| finding.span.start);
        findings.append(&mut found);
    }

    fn launch(&self, launch: &Launch, findings: &mut Vec<Finding>) {
        let refusal = shape(launch)
            .or_else(|| written_bounds(launch))
            .or_else(|| compiled_bounds(launch))
            .or_else(|| registers(launch))
            .or_else(|| shared_past_the_hardware(launch))
            .or_else(|| shared_without_opt_in(launch));
        if let Some(refusal) = refusal
            && let Some(failure) = refusal.failure(launch.matrix, &launch.site.presence)
        {
            findings.push(failure.finding(RULE, launch.site.span.clone(), refusal.message));
        }
    }
}

const MOST_BLOCK: [i64; 3] = [1024, 1024, 64];
const MOST_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];

/// Why the driver refuses a launch, and on which GPUs.
struct Refusal {
    message: String,
    archs: Vec<Arch>,
    doubt: Option<Doubt>,
}

impl Refusal {
    fn on_every_gpu(launch: &Launch, message: String, doubt: Option<Doubt>) -> Self {
        Self { message, archs: launch.matrix.gpus().to_vec(), doubt }
    }

    fn on(archs: Vec<Arch>, launch: &Launch, message: String) -> Self {
        Self::on_some(archs, launch.matrix, launch.site.guard, message)
    }

    fn on_some(archs: Vec<Arch>, matrix: &Matrix, guard: Guard, message: String) -> Self {
        let suits_another = matrix.gpus().iter().any(|arch| !archs.contains(arch));
        let may_be_avoided = guard == Guard::Test || guard == Guard::Indirect && suits_another;
        let condition = may_be_avoided.then_some(Doubt::Other("a condition may keep the call from those GPUs"));
        Self { message, archs, doubt: Doubt::of_guess(matrix, Cause::Architecture).or(condition) }
    }

    /// Its GPUs, with the releases that compile the call.
    fn failure(&self, matrix: &Matrix, presence: &Presence) -> Option<Failure> {
        let on_the_host = matrix.narrow(presence, |cell| cell.arch.is_none());
        let made = on_the_host.or(&presence.at_most(Certainty::Maybe));
        let compiled = Failure::of(matrix, &made, Cause::Code)?;
        let is_refused = |cell: &Cell| {
            cell.arch.is_some_and(|arch| matrix.gpus_of(arch).any(|gpu| self.archs.contains(&gpu)))
                && compiled.cells.iter().any(|other| other.release == cell.release)
        };
        let cells = matrix.cells().iter().copied().filter(is_refused).collect();
        Some(Failure { cells, doubt: compiled.doubt.or(self.doubt) })
    }
}

fn shape(launch: &Launch) -> Option<Refusal> {
    Some(Refusal::on_every_gpu(launch, wrong_size(launch.site)?, None))
}

fn wrong_size(launch: &LaunchSite) -> Option<String> {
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

fn written_bounds(launch: &Launch) -> Option<Refusal> {
    let callee = &launch.site.callee;
    let threads = launch.site.threads()?;
    let most = callee.most_threads().filter(|most| (1..threads).contains(most))?;
    let message =
        format!("`{}` has `__launch_bounds__({most})`, and this launch asks for {threads} threads.", callee.name);
    let doubt =
        (!callee.is_defined_here()).then_some(Doubt::Other("a definition in another file may have other bounds"));
    Some(Refusal::on_every_gpu(launch, message, doubt))
}

/// Bounds that only the compiler can work out, such as a template's.
fn compiled_bounds(launch: &Launch) -> Option<Refusal> {
    let threads = u32::try_from(launch.site.threads()?).ok()?;
    let most_on =
        |arch: Arch| launch.instances_on(arch).map(|instance| instance.compiled.most_threads.unwrap_or(u32::MAX)).max();
    let failing = archs_where(launch, |arch| most_on(arch).is_some_and(|most| most < threads));
    let (name, most) = (&launch.site.callee.name, most_on(*failing.first()?)?);
    let message = format!(
        "The launch bounds of `{name}` allow {most} threads on {}, and this launch asks for {threads}.",
        words::and(&failing)
    );
    Some(Refusal::on(failing, launch, message))
}

fn registers(launch: &Launch) -> Option<Refusal> {
    let threads = u32::try_from(launch.site.threads()?).ok()?;
    let registers_on = |arch: Arch| launch.least(arch, |instance| instance.compiled.figures.registers);
    let fits = |arch: Arch, threads: u32| match (Hardware::of(arch), registers_on(arch)) {
        (Some(hardware), Some(registers)) => hardware.occupancy(Demand { threads, registers, shared: 0 }).blocks > 0,
        _ => true,
    };
    let failing = archs_where(launch, |arch| !fits(arch, threads));
    let first = *failing.first()?;
    let registers = registers_on(first)?;
    let most = (1..threads).rev().find(|fewer| fits(first, *fewer)).unwrap_or(0);
    let message = format!(
        "{threads} threads of {registers} registers do not fit a block on {}. Launch at most {most}, or add `__launch_bounds__({threads})`.",
        words::and(&failing)
    );
    Some(Refusal::on(failing, launch, message))
}

fn shared_past_the_hardware(launch: &Launch) -> Option<Refusal> {
    let dynamic = launch.site.shared.filter(|bytes| *bytes > 0)?;
    let failing = archs_where(launch, |arch| total_shared(launch, arch, dynamic) > most_shared(arch));
    let bytes = total_shared(launch, *failing.first()?, dynamic);
    let message = format!("This launch takes {bytes} bytes of shared memory, and {}.", shared_limits(&failing));
    Some(Refusal::on(failing, launch, message))
}

fn opt_in_past_the_hardware(file: &Semantics, opt_in: &OptIn) -> Option<Finding> {
    let matrix = file.matrix();
    let failing: Vec<Arch> = matrix.gpus().iter().copied().filter(|arch| opt_in.bytes > most_shared(*arch)).collect();
    if failing.is_empty() {
        return None;
    }
    let message = format!(
        "This opts in to {} bytes of shared memory, and {}. Ask for no more than `sharedMemPerBlockOptin`.",
        opt_in.bytes,
        shared_limits(&failing)
    );
    let mut refusal = Refusal::on_some(failing, matrix, opt_in.guard, message);
    match opt_in.status {
        StatusUse::Checked => {}
        StatusUse::Examined => refusal.doubt = Some(Doubt::Other("the code looks at the result, and may do without")),
        // Nothing fails before the launch, which has a finding of its own if its size is known.
        StatusUse::Dropped if file.launches().iter().any(|launch| launch.shared == Some(opt_in.bytes)) => return None,
        StatusUse::Dropped => refusal.doubt = Some(Doubt::Other("the result is dropped, and a launch may take less")),
    }
    Some(refusal.failure(matrix, &opt_in.presence)?.finding(RULE, opt_in.span.clone(), refusal.message))
}

fn most_shared(arch: Arch) -> i64 {
    Hardware::of(arch).map_or(i64::MAX, |hardware| hardware.shared_per_block.into())
}

fn shared_limits(archs: &[Arch]) -> String {
    format!("a block can have {}", words::and(archs.iter().map(|arch| format!("{} on {arch}", most_shared(*arch)))))
}

fn shared_without_opt_in(launch: &Launch) -> Option<Refusal> {
    let dynamic = launch.site.shared.filter(|bytes| *bytes > 0)?;
    let bytes = launch.matrix.gpus().iter().map(|arch| total_shared(launch, *arch, dynamic)).min()?;
    if bytes <= DEFAULT_SHARED.into() {
        return None;
    }
    let cure = "`cudaFuncSetAttribute` with `cudaFuncAttributeMaxDynamicSharedMemorySize`";
    let message = match launch.site.opt_in {
        Some(allowed) if allowed >= dynamic => return None,
        Some(allowed) => {
            format!("This launch asks for {dynamic} bytes of dynamic shared memory, and the file opts in to {allowed}.")
        }
        None => {
            format!("{bytes} bytes of shared memory is over 48 KiB, and this file does not opt in. Call {cure} first.")
        }
    };
    Some(Refusal::on_every_gpu(launch, message, Some(Doubt::Other("another file may opt in"))))
}

fn total_shared(launch: &Launch, arch: Arch, dynamic: i64) -> i64 {
    let fixed = launch.least(arch, |instance| instance.compiled.figures.shared).unwrap_or(0);
    dynamic.saturating_add(fixed.into())
}

fn archs_where(launch: &Launch, fails: impl Fn(Arch) -> bool) -> Vec<Arch> {
    launch.matrix.gpus().iter().copied().filter(|arch| fails(*arch)).collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::{analyze, check_marked};

    #[test]
    fn the_bounds_are_those_of_the_device_pass() {
        check_marked(
            "13.0 sm_75 sm_90",
            r"
            #if __CUDA_ARCH__ >= 900
            #define MOST 512
            #elif defined(__CUDA_ARCH__)
            #define MOST 256
            #else
            #define MOST 128
            #endif
            __global__ void __launch_bounds__(MOST) k() {}
            void run() {
              k<<<1, 256>>>();
              k<<<1, 512>>>();
            //^ warning: launch-invalid
              k<<<1, 1024>>>();
            //^ error: launch-invalid
            }",
        );
    }

    #[test]
    fn a_size_outlasts_a_loop_or_switch_only_if_that_cannot_change_it() {
        let is_known = |statement: &str| {
            ["for (int i = 0; i < m; i++) {", "switch (m) { case 1:"].map(|head| {
                let code = format!(
                    "__global__ void k() {{}}\nvoid set(int &);\nvoid show(int);\nvoid run(int m, int *p) {{\n\
                     int n = 2048, *q;\ndim3 b(1);\n{head} {statement} }}\nk<<<1, n * b.x>>>();\n}}"
                );
                analyze("12.9 sm_80", &code).launches[0].block[0] == Some(2048)
            })
        };
        for reading in
            ["p[n] = n + 1;", "m += n;", "show(n);", "if (n) m = -n;", "m = b.x * 2;", "#if 0\nn = 1;\n#endif"]
        {
            assert_eq!(is_known(&format!("\n{reading}\n")), [true; 2], "{reading}");
        }
        for writing in [
            "n /= 2;",
            "--n;",
            "m = 1 + n--;",
            "(m ? n : m) = 1;",
            "set(n);",
            "q = &n;",
            "int &r = n; r = 1;",
            "in >> n >> m;",
            "b.x = m;",
            "auto &[x, y, z] = b; x = m;",
            "[&] { n = 1; }();",
            r#"asm("" : "=r"(n));"#,
        ] {
            assert_eq!(is_known(writing), [false; 2], "{writing}");
        }
    }

    #[test]
    fn a_callers_guard_counts() {
        check_marked(
            "13.0 sm_75",
            r"
            __global__ void k() {}
            constexpr int N = 4096;
            void die() { exit(1); }
            void after_exit() { if (N > 1024) die(); k<<<1, N>>>(); }
            void never() { k<<<1, N>>>(); }
            //             ^ warning: launch-invalid
            void at_times() { k<<<1, N>>>(); }
            //                ^ error: launch-invalid
            void big() { k<<<1, 1, 200000>>>(); }
            //           ^ warning: launch-invalid
            void also_big() { k<<<1, 1, 200000>>>(); }
            //                ^ error: launch-invalid
            void between() { big(); }
            void run(int major) {
              also_big();
              if (N <= 1024) never();
              if (major >= 9) { between(); also_big(); at_times(); }
            }",
        );
    }

    #[test]
    fn a_precondition_may_keep_a_launch_from_a_gpu() {
        let marked = |check: &str, severity: &str| {
            let code = format!(
                "__global__ void k() {{}}\n{check}\n  k<<<1, 1, 100000>>>(); }}\n//^ {severity}: launch-invalid"
            );
            check_marked("13.0 sm_75 sm_90", &code);
        };
        marked("void run(int cc) { assert(cc >= 80);", "warning");
        marked("void run(int cc) { THEIR_CHECK(cc >= 80, 0);", "warning");
        marked("void die(); void run(int cc) { if (cc < 80) die();", "warning");
        marked("void need(cudaDeviceProp p) { if (p.major < 8) exit(0); } void run() {", "warning");
        marked("void run(cudaDeviceProp p, int *q) { assert(q); print(p.major);", "error");
    }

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
    fn an_opt_in_past_a_gpus_memory_is_an_error_unless_the_code_may_avoid_it() {
        check_marked(
            "13.0 sm_80 sm_86",
            r"
            #define CHECK(call) do { if (call) return; } while (0)
            #define NEEDS(test) if (!(test)) return
            #define MOST cudaFuncAttributeMaxDynamicSharedMemorySize
            __global__ void k() {}
            void checked(void *p, CUfunction f, cudaFuncAttribute other) {
              CHECK(cudaFree(p));
              CHECK(cudaFuncSetAttribute(k, MOST, 99 << 10)); CHECK(cudaFuncSetAttribute(k, MOST, 100 << 10));
              //                                                    ^^^^^^^^^^^^^^^^^^^^ error: launch-invalid
              cuFuncSetAttribute(f, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 101 << 10);
            //^^^^^^^^^^^^^^^^^^ warning: launch-invalid
              cudaFuncSetAttribute(k, MOST, 100 << 10);
              cudaFuncSetAttribute(k, other, 100 << 10);
              k<<<1, 1, 100 << 10>>>();
            //^ error: launch-invalid
            }
            void guarded(int major) { NEEDS(major == 8); CHECK(cudaFuncSetAttribute(k, MOST, 100 << 10)); }
            //                                                 ^^^^^^^^^^^^^^^^^^^^ warning: launch-invalid
            bool probe() { return cudaFuncSetAttribute(k, MOST, 100 << 10) == cudaSuccess; }
            //                    ^^^^^^^^^^^^^^^^^^^^ warning: launch-invalid",
        );
    }

    #[test]
    fn an_opt_in_counts_in_a_template() {
        check_marked(
            "13.0 sm_80",
            r"
            template <class T, int KIB> __global__ void k(T *p) {}
            template <class T, int KIB> __global__ void other(T *p) {}
            template <class T, int KIB> void launch(T *p) {
              cudaFuncSetAttribute(k<T, KIB>, cudaFuncAttributeMaxDynamicSharedMemorySize, KIB << 10);
              k<T, KIB><<<1, 1, KIB << 10>>>(p);
              other<T, KIB><<<1, 1, KIB << 10>>>(p);
            //^^^^^ warning: launch-invalid
            }
            void run(float *p) { launch<float, 54>(p); }",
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
