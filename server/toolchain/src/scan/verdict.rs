//! Whether a driver can load a binary's code on a GPU.

use cuda_lsp_model::{Arch, Release, Suffix, spelled_enum, toolkits, words};

use super::Image;

spelled_enum! {
    pub enum Runs {
        No = "no",
        Jit = "jit",
        Native = "native",
    }
}

pub struct Verdict {
    pub runs: Runs,
    pub reason: String,
}

fn is_for(image: Image, gpu: Arch) -> bool {
    // The driver treats sm_101 as sm_110, its later name.
    let renamed = |arch: Arch| Arch { number: if arch.number == 101 { 110 } else { arch.number }, ..arch };
    let (Image::Sass(arch) | Image::Ptx(arch, _)) = image else { return false };
    let (arch, gpu) = (renamed(arch), renamed(gpu));
    match (image, arch.suffix) {
        (_, Suffix::Specific) => arch.number == gpu.number,
        (Image::Ptx(..), Suffix::None) => arch.number <= gpu.number,
        _ => arch.major() == gpu.major() && arch.number <= gpu.number,
    }
}

fn load(image: Image, gpu: Arch, driver: Option<Release>) -> Runs {
    let reads = |version| {
        driver.is_none_or(|driver| driver > toolkits::newest().release || version <= toolkits::of(driver).isa)
    };
    match image {
        _ if !is_for(image, gpu) => Runs::No,
        Image::Ptx(_, version) if reads(version) => Runs::Jit,
        Image::Sass(_) => Runs::Native,
        _ => Runs::No,
    }
}

/// A binary runs as its worst module does. `driver` is the newest CUDA that the driver supports, if known.
pub fn verdict(modules: &[Vec<Image>], gpu: Arch, driver: Option<Release>) -> Verdict {
    let best = |images: &Vec<Image>| images.iter().map(|image| load(*image, gpu, driver)).max().unwrap_or(Runs::No);
    let runs = modules.iter().map(best).min().unwrap_or(Runs::No);
    let worst: Vec<&Vec<Image>> = modules.iter().filter(|images| best(images) == runs).collect();
    let which = match worst.len() {
        1 if modules.len() == 1 => "it has".to_owned(),
        all if all == modules.len() => format!("all {all} modules have"),
        some => {
            format!("{some} of {} {}", words::count(modules.len(), "module"), if some == 1 { "has" } else { "have" })
        }
    };
    let oldest_ptx = |images: &&Vec<Image>| {
        images
            .iter()
            .filter_map(|image| {
                if let (Image::Ptx(_, version), true) = (image, is_for(*image, gpu)) { Some(*version) } else { None }
            })
            .min()
    };
    let needed = worst.iter().filter_map(oldest_ptx).max().map(|version| match toolkits::first_reading(version) {
        Some(first) => format!("PTX {version}, which needs a driver for CUDA {first} or newer"),
        None => format!("PTX {version}"),
    });
    let reason = match (runs, needed) {
        (Runs::Native, _) => format!("{which} SASS for {gpu}"),
        (Runs::Jit, Some(ptx)) => format!("{which} no SASS for {gpu}, only {ptx}"),
        (_, Some(ptx)) if worst.iter().all(|images| oldest_ptx(images).is_some()) => {
            format!("{which} only {ptx}; this driver is for {}", words::and(driver))
        }
        _ => format!("{which} neither SASS nor PTX that {gpu} can load"),
    };
    Verdict { runs, reason }
}

#[cfg(test)]
mod tests {
    use cuda_lsp_model::toolkits::IsaVersion;

    use super::*;

    fn runs(modules: &[&[Image]], gpu: u16) -> Runs {
        verdict(&modules.iter().map(|images| images.to_vec()).collect::<Vec<_>>(), Arch::plain(gpu), None).runs
    }

    #[test]
    fn the_worst_module_decides() {
        let (sass, ptx) = (Image::Sass(Arch::plain(80)), Image::Ptx(Arch::plain(80), IsaVersion(8, 0)));
        assert_eq!(runs(&[&[sass, ptx], &[sass]], 86), Runs::Native);
        assert_eq!(runs(&[&[sass, ptx], &[ptx]], 86), Runs::Jit);
        assert_eq!(runs(&[&[sass, ptx], &[sass]], 90), Runs::No);
    }

    #[test]
    fn suffixes_narrow_where_ptx_runs() {
        let ptx = |arch: &str| Image::Ptx(arch.parse().unwrap(), IsaVersion(8, 8));
        assert_eq!([103, 120].map(|gpu| runs(&[&[ptx("100f")]], gpu)), [Runs::Jit, Runs::No]);
        assert_eq!([100, 103].map(|gpu| runs(&[&[ptx("100a")]], gpu)), [Runs::Jit, Runs::No]);
    }
}
