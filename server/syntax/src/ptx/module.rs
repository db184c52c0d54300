//! What the parser keeps of a PTX file: flat lists of offsets, since files reach tens of megabytes.

use std::borrow::Cow;
use std::ops::Range;

use cuda_lsp_model::toolkits::IsaVersion;
use cuda_lsp_model::{Arch, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offsets {
    pub start: u32,
    pub end: u32,
}

impl Offsets {
    pub fn span(self) -> Span {
        self.start as usize..self.end as usize
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.span()]
    }

    /// A cursor just after the last character counts.
    pub fn touches(self, offset: usize) -> bool {
        (self.start as usize..=self.end as usize).contains(&offset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Register,
    Label,
    Parameter,
    Variable,
    Function,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub kind: SymbolKind,
    pub name: Offsets,
    /// From the first directive to the end of its own declarator.
    pub declaration: Offsets,
    /// The `N` of `%r<N>`.
    pub count: Option<u32>,
    /// `.shared`, `.local` and so on.
    pub space: Offsets,
    /// The whole size, with vector and array lengths; 1 for a predicate, 0 if unknown.
    pub bits: u64,
    /// False for a prototype or an `.extern`, which may be repeated.
    pub is_definition: bool,
    pub scope: u32,
}

#[derive(Clone, Debug)]
pub struct Reference {
    /// Without a component such as `.x`.
    pub name: Offsets,
    /// Indexes [`Module::symbols`].
    pub symbol: Option<u32>,
    /// Which register of a range it is.
    pub number: u32,
    pub(super) scope: u32,
    /// The instruction writes it.
    pub is_written: bool,
    /// In an instruction, and not in an initialiser or a debug section.
    pub is_operand: bool,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub mnemonic: Offsets,
    pub end: u32,
    pub operands: u8,
    pub is_guarded: bool,
    /// Indexes [`Module::references`]; the guard is among them.
    pub references: Range<u32>,
}

pub(super) fn opcode(mnemonic: &str) -> &str {
    &mnemonic[..mnemonic.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()]
}

impl Instruction {
    /// Without the white space that PTX allows before a modifier.
    pub fn mnemonic<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mnemonic.of(text) {
            spaced if spaced.bytes().any(|byte| byte <= b' ') => spaced.split_whitespace().collect::<String>().into(),
            plain => plain.into(),
        }
    }

    pub fn opcode<'a>(&self, text: &'a str) -> &'a str {
        opcode(self.mnemonic.of(text))
    }

    pub fn span(&self) -> Span {
        self.mnemonic.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: u32,
    pub name: Offsets,
    pub whole: Offsets,
    pub is_kernel: bool,
    pub has_body: bool,
    pub instructions: Range<usize>,
    /// Its parameters and all that its body declares.
    pub symbols: Range<usize>,
    /// `.maxntid` and its kin, with their numbers.
    pub tuning: Vec<(Offsets, Vec<u32>)>,
}

impl Function {
    pub fn tuning(&self, text: &str, directive: &str) -> Option<&[u32]> {
        self.tuning.iter().find(|(name, _)| name.of(text) == directive).map(|(_, numbers)| &numbers[..])
    }

    pub fn most_threads(&self, text: &str) -> Option<u32> {
        let sizes = self.tuning(text, ".reqntid").or(self.tuning(text, ".maxntid"))?;
        Some(sizes.iter().fold(1, |product, size| product.saturating_mul(*size)))
    }
}

/// A `.loc`.
#[derive(Clone, Debug)]
pub struct Location {
    pub whole: Offsets,
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// File, line and column of the call that this code was inlined into.
    pub inlined_at: Option<[u32; 3]>,
}

/// A mistake that the parser stepped over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    NoSemicolon,
    StrayBrace,
    OpenBody,
}

/// Every list is in the order of the text.
#[derive(Debug, Default)]
pub struct Module {
    /// With the place of the number.
    pub version: Option<(IsaVersion, Offsets)>,
    pub target: Option<(Arch, Offsets)>,
    pub files: Vec<(u32, Offsets)>,
    pub locations: Vec<Location>,
    pub functions: Vec<Function>,
    pub instructions: Vec<Instruction>,
    pub symbols: Vec<Symbol>,
    pub references: Vec<Reference>,
    /// Braces and debug sections, inner ones first.
    pub blocks: Vec<Offsets>,
    /// The directives that only some targets or versions have.
    pub features: Vec<Offsets>,
    /// The symbols that define a name again.
    pub duplicates: Vec<u32>,
    pub slips: Vec<(Slip, Offsets)>,
    /// It is meant for the C preprocessor, so names may be macros.
    pub(super) has_macros: bool,
    /// For each scope, the one around it.
    pub(super) scopes: Vec<u32>,
}

fn touching<T>(items: &[T], offset: usize, place: impl Fn(&T) -> Offsets) -> Option<usize> {
    let candidate = items.partition_point(|item| place(item).start as usize <= offset).checked_sub(1)?;
    place(&items[candidate]).touches(offset).then_some(candidate)
}

impl Module {
    /// False for a fragment, or for text that the C preprocessor has yet to see.
    pub fn is_whole(&self) -> bool {
        self.version.is_some() && !self.has_macros
    }

    pub fn references_of(&self, instruction: &Instruction) -> &[Reference] {
        &self.references[instruction.references.start as usize..instruction.references.end as usize]
    }

    pub fn symbol_of(&self, reference: &Reference) -> Option<&Symbol> {
        self.symbols.get(reference.symbol? as usize)
    }

    pub fn reference_at(&self, offset: usize) -> Option<&Reference> {
        touching(&self.references, offset, |reference| reference.name).map(|found| &self.references[found])
    }

    pub fn symbol_at(&self, offset: usize) -> Option<usize> {
        touching(&self.symbols, offset, |symbol| symbol.name)
    }

    pub fn instruction_at(&self, offset: usize) -> Option<&Instruction> {
        let whole = |instruction: &Instruction| Offsets { start: instruction.mnemonic.start, end: instruction.end };
        touching(&self.instructions, offset, whole).map(|found| &self.instructions[found])
    }

    pub fn function_at(&self, offset: usize) -> Option<&Function> {
        touching(&self.functions, offset, |function| function.whole).map(|found| &self.functions[found])
    }

    /// The size of the variables in a state space that a function's own instructions name.
    pub fn bytes_used(&self, text: &str, function: &Function, space: &str) -> u32 {
        let references =
            self.instructions[function.instructions.clone()].iter().flat_map(|found| self.references_of(found));
        let is_in_space = |symbol: &u32| {
            let symbol = &self.symbols[*symbol as usize];
            symbol.kind == SymbolKind::Variable && symbol.space.of(text) == space
        };
        let used: std::collections::BTreeSet<u32> =
            references.filter_map(|reference| reference.symbol).filter(is_in_space).collect();
        let bytes =
            used.into_iter().fold(0u64, |sum, symbol| sum.saturating_add(self.symbols[symbol as usize].bits / 8));
        bytes.try_into().unwrap_or(u32::MAX)
    }

    /// The `.loc` in force at `offset`.
    pub fn location_before(&self, offset: usize) -> Option<&Location> {
        let before = &self.locations[..self.locations.partition_point(|found| found.whole.start as usize <= offset)];
        before.last().filter(|found| self.function_at(offset).is_some_and(|f| f.whole.start <= found.whole.start))
    }

    /// The `.loc` in force at `offset`, then the calls that it was inlined into.
    pub fn inlining_before(&self, offset: usize) -> impl Iterator<Item = Location> {
        let outer = |inner: &Location| {
            let [file, line, column] = inner.inlined_at?;
            let before =
                &self.locations[..self.locations.partition_point(|found| found.whole.start < inner.whole.start)];
            let stated = before
                .iter()
                .rev()
                .take(64)
                .find(|found| (found.file, found.line, found.column) == (file, line, column));
            Some(stated.cloned().unwrap_or(Location { whole: inner.whole, file, line, column, inlined_at: None }))
        };
        std::iter::successors(self.location_before(offset).cloned(), outer)
    }

    pub fn file_name<'a>(&self, text: &'a str, number: u32) -> Option<&'a str> {
        self.files.iter().find(|(file, _)| *file == number).map(|(_, name)| name.of(text).trim_matches('"'))
    }
}
