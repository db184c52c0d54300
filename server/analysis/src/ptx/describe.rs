//! Hover in PTX.

use cuda_lsp_model::{ArchRequest, Matrix, Span, ptx, toolkits};
use cuda_lsp_syntax::ptx::{Kind, Lexer, Module, SymbolKind};

use super::instruction_hover::instruction_hover;
use super::target_at;
use crate::hover::{Subject, render};
use crate::kernels::demangle;
use crate::markdown::{block, code};

pub fn hover(module: &Module, text: &str, offset: usize, matrix: &Matrix) -> Option<(Span, String)> {
    let header = module.target.zip(module.version).map(|(target, version)| (target.0, version.0));
    if let Some((target, span)) = target_at(module, offset) {
        let symbol = &module.symbols[target.symbol];
        let name = demangle(symbol.name.of(text));
        let declaration = symbol.declaration.of(text).split_whitespace().take(40).collect::<Vec<_>>().join(" ");
        let size =
            (symbol.kind == SymbolKind::Variable && symbol.bits > 0).then(|| format!("{} bytes", symbol.bits / 8));
        let paragraphs =
            [Some(block("ptx", &declaration)), (name != symbol.name.of(text)).then(|| block("cpp", &name)), size];
        return Some((span, paragraphs.into_iter().flatten().collect::<Vec<_>>().join("\n\n")));
    }
    if let Some((arch, at)) = module.target.filter(|(_, at)| at.touches(offset)) {
        return Some((at.span(), render(&Subject::Arch(ArchRequest::One(arch)), matrix, &Default::default())?));
    }
    if let Some((version, at)) = module.version.filter(|(_, at)| at.touches(offset)) {
        let first = toolkits::first_reading(version)?;
        return Some((at.span(), format!("PTX {version} needs the toolkit, or the driver, of CUDA {first} or newer.")));
    }
    if let Some(instruction) = module.instruction_at(offset).filter(|instruction| instruction.mnemonic.touches(offset))
    {
        return Some((instruction.mnemonic.span(), instruction_hover(&instruction.mnemonic(text), header)?));
    }
    let line_start = text.get(..offset)?.rfind(['\n', '\r']).map_or(0, |at| at + 1);
    let mut lexer = Lexer::new(&text[line_start..]);
    let word = std::iter::repeat_with(|| lexer.word())
        .find(|word| word.kind == Kind::End || word.at.end as usize > offset - line_start)?;
    let span = line_start + word.at.start as usize..line_start + word.at.end as usize;
    let of_modifier = || Some(format!("{} {}", code(word.text), ptx::describe_modifier(word.text.strip_prefix('.')?)?));
    let name = if word.kind == Kind::Name {
        word.text.split('.').next().filter(|name| name.starts_with('%'))?
    } else {
        word.text
    };
    Some((span.clone(), instruction_hover(name, header).or_else(of_modifier).filter(|_| span.contains(&offset))?))
}
