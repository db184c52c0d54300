//! Statements. A half-typed one ends where the next begins, and syntax errors are left to ptxas.

use cuda_lsp_model::ptx::type_bits;

use super::{Function, Instruction, Kind, Lexer, Location, Module, Offsets, Reference, Symbol, SymbolKind, Word};
use crate::limits::{self, Refusal};
use crate::preprocess::parse_integer;

struct Parser<'a> {
    lexer: Lexer<'a>,
    word: Word<'a>,
    /// Where the word before ended.
    end: u32,
    module: Module,
    /// Open scopes, each with where its brace stands. The module's own is not among them.
    open: Vec<(u32, u32)>,
    function: Option<Function>,
}

impl Module {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        if text.len() > limits::PTX_FILE_BYTES {
            return Err(Refusal::Size(limits::PTX_FILE_BYTES));
        }
        let word = Word { kind: Kind::End, text: "", at: Offsets::default(), starts_line: true };
        let module = Module { scopes: vec![0], ..Module::default() };
        let mut parser = Parser { lexer: Lexer::new(text), word, end: 0, module, open: Vec::new(), function: None };
        parser.take();
        while parser.word.kind != Kind::End {
            parser.statement();
            if parser.open.len() > limits::NESTING {
                return Err(Refusal::Nesting("braces"));
            }
        }
        parser.end_function();
        super::resolve::resolve(&mut parser.module, text);
        Ok(parser.module)
    }
}

fn is_space(directive: &str) -> bool {
    matches!(directive, ".reg" | ".sreg" | ".const" | ".global" | ".local" | ".param" | ".shared" | ".tex")
}

/// Whether the first operand is a result.
fn writes_first_operand(mnemonic: &str) -> bool {
    match mnemonic.split('.').next().unwrap_or("") {
        "bar" | "barrier" => mnemonic.contains(".red"),
        "bra" | "brx" | "call" | "nanosleep" | "stackrestore" | "pmevent" => false,
        "tcgen05" => mnemonic.starts_with("tcgen05.ld"),
        _ => true,
    }
}

impl<'a> Parser<'a> {
    fn take(&mut self) -> Word<'a> {
        let taken = self.word;
        self.end = taken.at.end;
        self.word = self.lexer.word();
        while self.word.kind == Kind::Comment {
            let comment = self.word;
            self.module.has_macros |= comment.text.starts_with("#def") || comment.text.starts_with("#inc");
            self.word = self.lexer.word();
            self.word.starts_line |= comment.starts_line;
        }
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        self.word.text == text && self.take().text == text
    }

    fn number(&mut self) -> Option<u32> {
        (self.word.kind == Kind::Number).then(|| parse_integer(self.take().text)?.try_into().ok())?
    }

    fn continues_line(&self) -> bool {
        !self.word.starts_line && self.word.kind != Kind::End
    }

    fn scope(&self) -> u32 {
        self.open.last().map_or(0, |(scope, _)| *scope)
    }

    fn open_scope(&mut self, start: u32) {
        self.module.scopes.push(self.scope());
        self.open.push((self.module.scopes.len() as u32 - 1, start));
    }

    fn statement(&mut self) {
        let first = self.word;
        match (first.kind, first.text) {
            (Kind::Directive, _) => self.directive(),
            (Kind::Name, _) | (_, "@") => self.label_or_instruction(),
            (_, "{") => {
                self.take();
                self.open_scope(first.at.start);
            }
            (_, "}") => {
                self.take();
                self.module.blocks.extend(self.open.pop().map(|(_, start)| Offsets { start, end: self.end }));
                if self.open.is_empty() {
                    self.end_function();
                }
            }
            _ => drop(self.take()),
        }
    }

    fn refer(&mut self, word: Word, is_written: bool, is_operand: bool) {
        let length = word.text.find('.').unwrap_or(word.text.len()) as u32;
        let name = Offsets { start: word.at.start, end: word.at.start + length };
        self.module.references.push(Reference {
            name,
            symbol: None,
            number: 0,
            scope: self.scope(),
            is_written,
            is_operand,
        });
    }

    fn declare(&mut self, kind: SymbolKind, name: Offsets, start: u32) -> &mut Symbol {
        let (declaration, scope) = (Offsets { start, end: self.end }, self.scope());
        let space = Offsets::default();
        self.module.symbols.push_mut(Symbol {
            kind,
            name,
            declaration,
            count: None,
            space,
            bits: 0,
            is_definition: true,
            scope,
        })
    }

    fn label_or_instruction(&mut self) {
        let first_reference = self.module.references.len() as u32;
        let is_guarded = self.eat("@");
        if is_guarded {
            self.eat("!");
            if self.word.kind == Kind::Name {
                let guard = self.take();
                self.refer(guard, false, true);
            }
        }
        if self.word.kind != Kind::Name {
            return;
        }
        let first = self.take();
        if self.eat(":") {
            self.declare(SymbolKind::Label, first.at, first.at.start);
            return;
        }
        while self.word.kind == Kind::Directive && self.continues_line() {
            self.take();
        }
        let mnemonic = Offsets { start: first.at.start, end: self.end };
        let has_result = writes_first_operand(first.text) || first.text.starts_with("call") && self.word.text == "(";
        let operands = self.operands(has_result);
        let references = first_reference..self.module.references.len() as u32;
        self.module.instructions.push(Instruction { mnemonic, end: self.end, operands, is_guarded, references });
        self.eat(";");
    }

    /// Whether the word, which starts a line, starts a statement and not the rest of an operand list.
    fn starts_statement(&self, is_operand_due: bool) -> bool {
        let is_mnemonic = || {
            self.word.text.contains('.')
                && cuda_lsp_model::ptx::manual_entry(self.word.text).is_some_and(|e| e.is_instruction())
        };
        match self.word.kind {
            Kind::Directive => true,
            Kind::Name => !is_operand_due || is_mnemonic() || self.lexer.clone().word().text == ":",
            _ => self.word.text == "@",
        }
    }

    fn operands(&mut self, has_result: bool) -> u8 {
        let (mut commas, mut is_empty, mut is_operand_due) = (0u8, true, true);
        let (mut depth, mut is_in_address) = (0u32, false);
        while self.word.kind != Kind::End && !(self.word.starts_line && self.starts_statement(is_operand_due)) {
            match self.word.text {
                ";" => break,
                "}" if depth == 0 => break,
                "," if depth == 0 => commas = commas.saturating_add(1),
                "(" | "{" | "[" => (depth, is_in_address) = (depth + 1, is_in_address || self.word.text == "["),
                ")" | "}" | "]" => (depth, is_in_address) = (depth.saturating_sub(1), is_in_address && depth > 1),
                _ if self.word.kind == Kind::Name => {
                    self.refer(self.word, has_result && commas == 0 && !is_in_address, true)
                }
                _ => {}
            }
            let taken = self.take();
            (is_empty, is_operand_due) =
                (false, taken.kind == Kind::Punctuation && !matches!(taken.text, ")" | "}" | "]"));
        }
        commas.saturating_add(u8::from(!is_empty))
    }

    fn directive(&mut self) {
        let first = self.word;
        if is_space(first.text)
            || matches!(first.text, ".visible" | ".extern" | ".weak" | ".common" | ".entry" | ".func")
        {
            return self.declaration(false);
        }
        self.take();
        match first.text {
            ".version" if self.word.kind == Kind::Number => {
                let number = self.take();
                self.module.version =
                    self.module.version.or(number.text.parse().ok().map(|version| (version, number.at)));
            }
            ".target" => {
                while self.continues_line() && self.word.kind != Kind::Directive {
                    let word = self.take();
                    let is_arch = word.text.starts_with("sm_") || word.text.starts_with("compute_");
                    self.module.target =
                        word.text.parse().ok().filter(|_| is_arch).map(|arch| (arch, word.at)).or(self.module.target);
                }
            }
            ".file" => {
                let number = self.number();
                let mut name = None;
                while self.continues_line() && self.word.kind != Kind::Directive {
                    name = Some(self.take()).filter(|word| word.kind == Kind::String).or(name);
                }
                self.module.files.extend(number.zip(name.map(|name| name.at)));
            }
            ".loc" => self.location(first),
            ".section" => self.section(),
            ".callprototype" => self.rest_of_statement(false),
            ".branchtargets" | ".calltargets" | ".alias" => self.rest_of_statement(true),
            _ => {}
        }
    }

    fn rest_of_statement(&mut self, has_references: bool) {
        while self.word.kind != Kind::End && !matches!(self.word.text, ";" | "}" | ".entry" | ".func") {
            let word = self.take();
            if has_references && word.kind == Kind::Name {
                self.refer(word, false, false);
            }
        }
    }

    fn location(&mut self, first: Word) {
        let position = |parser: &mut Self| Some([parser.number()?, parser.number()?, parser.number().unwrap_or(0)]);
        let Some([file, line, column]) = position(self) else { return };
        let mut inlined_at = None;
        while self.eat(",") && self.word.kind == Kind::Name {
            if self.take().text == "inlined_at" {
                inlined_at = position(self);
            }
            while self.continues_line() && self.word.text != "," {
                self.take();
            }
        }
        let whole = Offsets { start: first.at.start, end: self.end };
        self.module.locations.push(Location { whole, file, line, column, inlined_at });
    }

    /// Debug data, whose labels belong to no scope.
    fn section(&mut self) {
        self.take();
        let start = self.word.at.start;
        if self.eat("{") {
            self.rest_of_statement(false);
            self.eat("}");
            self.module.blocks.push(Offsets { start, end: self.end });
        }
    }

    /// A variable, a list of them, a function or, if `is_parameter`, one parameter.
    fn declaration(&mut self, is_parameter: bool) {
        let (start, before) = (self.word.at.start, self.end);
        let (mut space, mut bits, mut lanes, mut is_extern) = (None, 0, 1, false);
        while self.word.kind == Kind::Directive {
            let word = self.take();
            match word.text {
                ".entry" | ".func" if !is_parameter => {
                    self.end_function_at(before);
                    return self.function(start, word.text == ".entry");
                }
                ".extern" => is_extern = true,
                ".v2" | ".v4" | ".v8" => lanes = u64::from(word.text.as_bytes()[2] - b'0'),
                ".align" => drop(self.number()),
                ".attribute" => self.skip_parentheses(),
                ".pred" => bits = 1,
                other if is_space(other) => space = space.or(Some(word)),
                other => bits = type_bits(&other[1..]).map_or(bits, u64::from),
            }
        }
        let kind = match space.map(|space| space.text) {
            Some(".reg") => SymbolKind::Register,
            Some(".param") => SymbolKind::Parameter,
            _ => SymbolKind::Variable,
        };
        while self.word.kind == Kind::Name && !self.word.text.contains('.') {
            let name = self.take().at;
            let count = self.eat("<").then(|| (self.number().unwrap_or(u32::MAX), self.eat(">")).0);
            let mut size = bits * lanes;
            while self.eat("[") {
                size = size.saturating_mul(self.number().unwrap_or(0).into());
                self.eat("]");
            }
            let symbol = self.declare(kind, name, start);
            (symbol.count, symbol.bits, symbol.is_definition) = (count, size, !is_extern);
            symbol.space = space.map_or(Offsets::default(), |space| space.at);
            if self.eat("=") {
                self.initializer();
            }
            if is_parameter || !self.eat(",") {
                break;
            }
        }
    }

    fn skip_parentheses(&mut self) {
        let mut depth = 0;
        while self.word.kind != Kind::End && self.word.text != ";" && (depth > 0 || self.word.text == "(") {
            depth += i32::from(self.word.text == "(") - i32::from(self.word.text == ")");
            if self.take().text == ")" && depth == 0 {
                break;
            }
        }
    }

    fn initializer(&mut self) {
        let mut depth = 0;
        while !matches!(self.word.kind, Kind::End | Kind::Directive)
            && self.word.text != ";"
            && (depth, self.word.text) != (0, ",")
        {
            let word = self.take();
            depth += i32::from(word.text == "{") - i32::from(word.text == "}");
            if word.kind == Kind::Name {
                self.refer(word, false, false);
            }
        }
    }

    fn parameters(&mut self) {
        if self.eat("(") {
            while self.word.kind == Kind::Directive && is_space(self.word.text) {
                self.declaration(true);
                self.eat(",");
            }
            self.eat(")");
        }
    }

    fn function(&mut self, start: u32, is_kernel: bool) {
        if self.eat(".attribute") {
            self.skip_parentheses();
        }
        let first_symbol = self.module.symbols.len();
        self.open_scope(start);
        self.parameters();
        if self.word.kind != Kind::Name {
            self.open.clear();
            return;
        }
        let (name, symbol) = (self.take().at, self.module.symbols.len());
        self.declare(SymbolKind::Function, name, start).scope = 0;
        self.parameters();
        let mut tuning = Vec::new();
        let starts_declaration =
            |text: &str| is_space(text) || matches!(text, ".entry" | ".func" | ".visible" | ".extern" | ".weak");
        while self.word.kind == Kind::Directive && !starts_declaration(self.word.text) {
            let directive = self.take().at;
            tuning.push((directive, std::iter::from_fn(|| self.number().inspect(|_| _ = self.eat(","))).collect()));
            while self.word.kind == Kind::String {
                self.take();
                _ = self.eat(",") || self.eat(";");
            }
        }
        let has_body = self.eat("{");
        self.module.symbols[symbol].is_definition = has_body;
        let instructions = self.module.instructions.len()..0;
        let whole = Offsets { start, end: 0 };
        self.function = Some(Function {
            symbol: symbol as u32,
            name,
            whole,
            is_kernel,
            has_body,
            instructions,
            symbols: first_symbol..0,
            tuning,
        });
        if !has_body {
            self.end_function();
        }
    }

    fn end_function(&mut self) {
        self.end_function_at(self.end);
    }

    fn end_function_at(&mut self, end: u32) {
        self.open.clear();
        if let Some(mut function) = self.function.take() {
            function.whole.end = end;
            function.instructions.end = self.module.instructions.len();
            function.symbols.end = self.module.symbols.len();
            self.module.functions.push(function);
        }
    }
}
