//! What is inside one image: a cubin, PTX or Tile IR.

use cuda_lsp_model::{Arch, Release, Suffix};
use cuda_lsp_syntax::ptx::{self, SymbolKind};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadRef, elf};

use super::binary::{Code, Holds, Image};
use super::bytes::little_endian;

/// nvcc puts it into tile code that has no kernel.
const PLACEHOLDER_KERNEL: &str = "__$dummy_kernel";

/// The bit of a symbol's `st_other` that marks a `__managed__` variable.
const MANAGED: u8 = 4;

pub(super) struct Contents {
    pub image: Image,
    /// Sorted.
    pub functions: Vec<String>,
}

impl Contents {
    fn new(code: Code, mut functions: Vec<String>, variables: &[&str], has_managed: bool) -> Self {
        // The compiler's own, and the constants that libcu++ and Thrust leave in every file that includes them.
        let is_incidental = |name: &&str| {
            name.contains("_INTERNAL_") || [".nv.", "__nv_", "___NV_"].iter().any(|start| name.starts_with(start))
        };
        functions.retain(|name| name != PLACEHOLDER_KERNEL);
        functions.sort();
        let holds = match () {
            () if has_managed || !functions.is_empty() => Holds::Functions,
            () if variables.iter().all(is_incidental) => Holds::Nothing,
            () => Holds::Variables,
        };
        Self { image: Image { holds, ..code.into() }, functions }
    }
}

pub(super) fn of_cubin<'a>(data: impl ReadRef<'a>) -> Option<Contents> {
    let cubin = ElfFile64::<Endianness, _>::parse(data).ok()?;
    let (mut functions, mut variables) = (Vec::new(), Vec::new());
    for symbol in cubin.symbols().filter(|symbol| !symbol.is_undefined()) {
        match symbol.elf_symbol().st_type() {
            elf::STT_NOTYPE | elf::STT_SECTION | elf::STT_FILE => {}
            elf::STT_FUNC => functions.push(symbol.name().ok()?.to_owned()),
            _ => variables.push(symbol.name().ok()?),
        }
    }
    let note = cubin.section_by_name(".note.nv.tkinfo").and_then(|section| section.data().ok());
    let code = sass_code(data.read_bytes_at(0, 64).ok()?, &String::from_utf8_lossy(note.unwrap_or_default()));
    let has_managed = cubin.symbols().any(|symbol| symbol.elf_symbol().st_other & MANAGED != 0);
    Some(Contents::new(code, functions, &variables, has_managed))
}

/// Newer cubins note the release and the arguments of ptxas, which alone keep an `f` suffix.
/// Older ones have the release in place of the ELF version, as 129 for 12.9.
fn sass_code(header: &[u8], note: &str) -> Code {
    let noted = |label: &str| note.split_once(label).and_then(|(_, rest)| rest.split([' ', ',', '\0']).next());
    let flags = little_endian(&header[48..52]);
    let (number, specific) = if header[8] >= 8 { (flags >> 8 & 0xff, 0x8) } else { (flags & 0xff, 0x800) };
    let suffix = if flags & specific != 0 { Suffix::Specific } else { Suffix::None };
    let arch = noted("-arch ").and_then(|text| text.parse().ok()).unwrap_or(Arch { number: number as u16, suffix });
    let of_header = (header[20] >= 80).then(|| Release::new(header[20] / 10, header[20] % 10));
    Code::Sass(arch, noted("release ").and_then(|text| text.parse().ok()).or(of_header))
}

/// `None` for text without `.version` and `.target`, which no driver takes for PTX.
pub(super) fn of_ptx(bytes: &[u8]) -> Option<Contents> {
    let text = cuda_lsp_syntax::decode(bytes);
    let text = text.trim_end_matches('\0');
    let module = ptx::Module::parse(text).ok()?;
    let (mut functions, mut variables) = (Vec::new(), Vec::new());
    for function in module.functions.iter().filter(|function| function.has_body) {
        functions.push(function.name.of(text).to_owned());
    }
    for symbol in module.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Variable && symbol.is_definition) {
        variables.push(symbol.name.of(text));
    }
    Some(Contents::new(
        Code::Ptx(module.target?.0, module.version?.0),
        functions,
        &variables,
        text.contains(".managed"),
    ))
}

pub(super) fn of_tile_code(bytes: &[u8]) -> Holds {
    if memchr::memmem::find(bytes, PLACEHOLDER_KERNEL.as_bytes()).is_some() { Holds::Nothing } else { Holds::Functions }
}
