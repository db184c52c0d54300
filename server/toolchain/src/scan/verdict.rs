//! Whether a binary's modules run on a GPU.

use cuda_lsp_model::{Release, spelled_enum, toolkits, words};

use super::binary::{Code, Holds, Module, Role};
use super::loading::{Demand, Target, demand, is_tegra};

spelled_enum! {
    /// The worst first.
    pub enum Runs {
        No = "no",
        /// It depends on an image that we cannot read.
        Unknown = "unknown",
        /// There is nothing to load: the code is not linked yet, is empty, or is another GPU's copy.
        NotLoaded = "not-loaded",
        Jit = "jit",
        Native = "native",
    }
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub runs: Runs,
    pub reason: String,
}

impl Runs {
    pub fn is_yes(self) -> bool {
        self >= Self::Jit
    }
}

/// What becomes of one module.
struct Outcome {
    runs: Runs,
    /// That of the image that the driver picks, or else of the one that comes closest.
    demand: Option<Demand>,
}

fn outcome(module: &Module, target: Target, is_linked_by_driver: bool) -> Outcome {
    let images = module.images.iter().filter(|image| image.holds != Holds::Nothing || module.role != Role::Linked);
    let mut demands: Vec<Demand> = images.filter_map(|image| demand(image, target.gpu, is_linked_by_driver)).collect();
    demands.sort_by_key(|demand| (!demand.is_native, demand.oldest_driver));
    let has = |is_kind: fn(Code) -> bool| module.images.iter().any(|image| is_kind(image.code));
    if !is_linked_by_driver && module.role == Role::Relocatable && has(|code| code == Code::Lto) {
        return Outcome { runs: Runs::NotLoaded, demand: None };
    }
    if let Some(met) = demands.iter().find(|demand| demand.is_met_by(target.driver)) {
        return Outcome { runs: if met.is_native { Runs::Native } else { Runs::Jit }, demand: Some(met.clone()) };
    }
    let runs = if has(|code| matches!(code, Code::Unknown(_))) {
        Runs::Unknown
    } else if !is_linked_by_driver && has(|code| code == Code::Lto) {
        Runs::NotLoaded
    } else {
        Runs::No
    };
    Outcome { runs, demand: demands.into_iter().min_by_key(|demand| demand.oldest_driver) }
}

/// A module of variables alone. Without a device link no kernel can reach them, so only host code may use them.
fn is_optional(module: &Module) -> bool {
    module.role == Role::Whole && module.holds() == Holds::Variables
}

/// One for each module that the program needs.
fn outcomes(modules: &[&Module], target: Target) -> Vec<Outcome> {
    let of_role = |role: Role, is_linked_by_driver: bool| -> Vec<Outcome> {
        let needed = modules.iter().filter(|module| module.role == role && module.holds() != Holds::Nothing);
        needed.map(|module| outcome(module, target, is_linked_by_driver)).collect()
    };
    let is_linked = modules.iter().any(|module| module.role == Role::Linked);
    let (linked, relocatable) = (of_role(Role::Linked, false), of_role(Role::Relocatable, is_linked));
    // Where the device link left nothing for this GPU, the driver links the relocatable code again.
    let link_serves = !linked.is_empty() && linked.iter().all(|outcome| outcome.runs.is_yes());
    let link_is_too_new = linked.iter().any(|outcome| outcome.demand.is_some());
    let mut outcomes = of_role(Role::Whole, false);
    outcomes.extend(if link_serves || link_is_too_new || relocatable.is_empty() { linked } else { relocatable });
    outcomes
}

/// The first release that knows the GPU, if the driver is older.
fn driver_for_gpu(target: Target) -> Option<Release> {
    let first = *toolkits::building(target.gpu).first()?;
    (target.driver? < first && first > toolkits::all()[0].release).then_some(first)
}

/// A binary runs as its worst module does.
pub fn verdict(modules: &[Module], target: Target) -> Verdict {
    let has_functions = modules.iter().any(|module| module.holds() == Holds::Functions);
    let (optional, needed): (Vec<_>, Vec<_>) = modules.iter().partition(|module| has_functions && is_optional(module));
    let mut verdict = of_needed(&needed, target);
    let lost = optional.iter().filter(|module| !outcome(module, target, false).runs.is_yes()).count();
    if verdict.runs.is_yes() && lost > 0 {
        let modules = words::count(lost, "module");
        verdict.reason +=
            &format!("; it fails if it uses the variables of {modules} without functions that cannot be loaded");
    }
    verdict
}

fn of_needed(modules: &[&Module], target: Target) -> Verdict {
    let (gpu, outcomes) = (target.gpu, outcomes(modules, target));
    let Some(runs) = outcomes.iter().map(|outcome| outcome.runs).min() else {
        return Verdict { runs: Runs::NotLoaded, reason: "it holds no function or variable".to_owned() };
    };
    let this_driver = format!("this driver is for {}", words::and(target.driver));
    if let Some(first) = driver_for_gpu(target).filter(|_| runs.is_yes()) {
        let reason = format!("{gpu} needs a driver for CUDA {first} or newer; {this_driver}");
        return Verdict { runs: Runs::No, reason };
    }
    let worst = outcomes.iter().filter(|outcome| outcome.runs == runs);
    let (with_image, without): (Vec<&Outcome>, Vec<&Outcome>) = worst.partition(|outcome| outcome.demand.is_some());
    let others_run = with_image.len() + without.len() < outcomes.len();
    // Modules can fail for want of an image or of a newer driver. The reason is the commoner one.
    let worst = if with_image.len() > without.len() { with_image } else { without };
    let which = match worst.len() {
        1 if outcomes.len() == 1 => "it has".to_owned(),
        all if all == outcomes.len() => format!("all {all} modules have"),
        1 => format!("1 of {} modules has", outcomes.len()),
        some => format!("{some} of {} modules have", outcomes.len()),
    };
    let highest = worst.iter().filter_map(|outcome| outcome.demand.as_ref()).max_by_key(|demand| demand.oldest_driver);
    let mut reason = match (runs, highest.map(Demand::text)) {
        (Runs::Native, _) => format!("{which} SASS for {gpu}"),
        (Runs::NotLoaded, _) => format!("{which} input for link-time optimisation; scan what is linked from it"),
        (Runs::Unknown, _) => format!("{which} an image of a kind that we do not know, and no other for {gpu}"),
        (Runs::Jit, Some(demand)) => format!("{which} no SASS for {gpu}, only {demand}"),
        (_, Some(demand)) => format!("{which} only {demand}; {this_driver}"),
        _ if is_tegra(gpu) => {
            format!("{which} neither SASS nor PTX that {gpu} can load; a Jetson runs only its own SASS")
        }
        _ => format!("{which} neither SASS nor PTX that {gpu} can load"),
    };
    if runs == Runs::No && others_run {
        reason += "; only the kernels of its other modules can run";
    }
    Verdict { runs, reason }
}

#[cfg(test)]
mod tests {
    use cuda_lsp_model::Arch;
    use cuda_lsp_model::toolkits::IsaVersion;

    use super::*;

    fn runs_with(modules: &[&[Code]], gpu: u16, driver: Option<Release>) -> Runs {
        let module = |codes: &&[Code]| Module::new(codes.iter().map(|code| (*code).into()).collect());
        verdict(&modules.iter().map(module).collect::<Vec<_>>(), Target { gpu: Arch::plain(gpu), driver }).runs
    }

    fn runs(modules: &[&[Code]], gpu: u16) -> Runs {
        runs_with(modules, gpu, None)
    }

    #[test]
    fn the_worst_module_decides() {
        let (sass, ptx) = (Code::Sass(Arch::plain(80), None), Code::Ptx(Arch::plain(80), IsaVersion(8, 0)));
        assert_eq!(runs(&[&[sass, ptx], &[sass]], 86), Runs::Native);
        assert_eq!(runs(&[&[sass, ptx], &[ptx]], 86), Runs::Jit);
        assert_eq!(runs(&[&[sass, ptx], &[sass]], 90), Runs::No);
    }

    #[test]
    fn the_reason_counts_only_the_modules_that_it_is_true_of() {
        let module = |arch| Module::new(vec![Code::Sass(Arch::plain(arch), Some(Release::new(13, 0))).into()]);
        let modules = [module(80), module(90), module(90)];
        let reason =
            |driver: &str| verdict(&modules, Target { gpu: Arch::plain(90), driver: driver.parse().ok() }).reason;
        assert!(reason("12.9").starts_with("2 of 3 modules have only SASS of CUDA 13.0, which needs"));
        assert!(
            reason("13.0").starts_with("1 of 3 modules has neither") && reason("13.0").ends_with("modules can run")
        );
    }

    #[test]
    fn suffixes_narrow_where_ptx_runs() {
        let ptx = |arch: &str| Code::Ptx(arch.parse().unwrap(), IsaVersion(8, 8));
        assert_eq!([103, 120].map(|gpu| runs(&[&[ptx("100f")]], gpu)), [Runs::Jit, Runs::No]);
        assert_eq!([100, 103].map(|gpu| runs(&[&[ptx("100a")]], gpu)), [Runs::Jit, Runs::No]);
    }

    #[test]
    fn tegra_shares_ptx_and_no_sass_with_other_gpus() {
        let sass_runs = |arch: u16, gpu: u16| runs(&[&[Code::Sass(Arch::plain(arch), None)]], gpu) == Runs::Native;
        for (arch, gpu) in
            [(50, 53), (60, 62), (70, 72), (72, 75), (80, 87), (86, 87), (87, 89), (100, 101), (101, 103)]
        {
            assert!(!sass_runs(arch, gpu), "sm_{arch} on sm_{gpu}");
        }
        for (arch, gpu) in [(87, 87), (101, 110), (80, 89), (120, 121)] {
            assert!(sass_runs(arch, gpu), "sm_{arch} on sm_{gpu}");
        }
        assert_eq!(runs(&[&[Code::Ptx(Arch::plain(80), IsaVersion(8, 0))]], 87), Runs::Jit);
    }

    #[test]
    fn a_driver_must_know_the_gpu_and_the_major_release_of_the_sass() {
        let sass_runs = |gpu: u16, toolkit: &str, driver: &str| {
            runs_with(&[&[Code::Sass(Arch::plain(gpu), toolkit.parse().ok())]], gpu, driver.parse().ok()).is_yes()
        };
        assert!(sass_runs(80, "12.9", "12.0") && sass_runs(80, "11.8", "13.0") && sass_runs(75, "10.1", "10.2"));
        assert!(!sass_runs(80, "13.0", "12.9") && !sass_runs(75, "10.2", "10.1") && !sass_runs(120, "12.8", "12.4"));
    }
}
