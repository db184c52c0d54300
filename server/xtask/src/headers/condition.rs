//! Evaluates a toolkit header's `#if` for a dialect, and for any compiler, pass, platform and build.

use cuda_lsp_model::Certainty;
use cuda_lsp_model::header_macros::Dialect;
use cuda_lsp_syntax::Lexer;

pub fn words(text: &str) -> Vec<&str> {
    Lexer::new(text).without_comments().map(|lexeme| &text[lexeme.span]).collect()
}

pub fn holds(condition: &[&str], dialect: Dialect) -> Certainty {
    let of_parts = |operator: &str| {
        let parts = split_outside_parentheses(condition, operator);
        (parts.len() > 1).then(|| parts.into_iter().map(|part| holds(part, dialect)))
    };
    if of_parts("?").is_some() {
        return Certainty::Maybe;
    } else if let Some(parts) = of_parts("||") {
        return parts.fold(Certainty::No, Certainty::max);
    } else if let Some(parts) = of_parts("&&") {
        return parts.fold(Certainty::Yes, Certainty::min);
    } else if split_outside_parentheses_at(condition, is_arithmetic).len() > 1 {
        return Certainty::Maybe;
    }
    match condition {
        ["0"] => Certainty::No,
        ["1"] => Certainty::Yes,
        ["defined", name] | ["defined", "(", name, ")"] | [name] => is_defined(name, dialect),
        ["!", operand @ ..] => !holds(operand, dialect),
        ["(", inner @ .., ")"] => holds(inner, dialect),
        _ => Certainty::Maybe,
    }
}

fn is_defined(name: &str, dialect: Dialect) -> Certainty {
    match name {
        "__cplusplus" => (dialect != Dialect::C).into(),
        "__CUDACC__" | "__NVCC__" => (dialect == Dialect::Cuda).into(),
        "__CUDACC_RTC__" | "__CUDACC_RTC_MINIMAL__" => Certainty::No,
        _ => Certainty::Maybe,
    }
}

fn is_arithmetic(word: &str) -> bool {
    word != "!" && !word.contains(|letter: char| letter.is_alphanumeric() || "_()".contains(letter))
}

fn split_outside_parentheses<'a>(words: &'a [&'a str], operator: &str) -> Vec<&'a [&'a str]> {
    split_outside_parentheses_at(words, |word| word == operator)
}

fn split_outside_parentheses_at<'a>(words: &'a [&'a str], is_operator: impl Fn(&str) -> bool) -> Vec<&'a [&'a str]> {
    let mut depth = 0;
    let splits = |word: &&str| {
        depth += i32::from(*word == "(") - i32::from(*word == ")");
        depth == 0 && is_operator(word)
    };
    words.split(splits).collect()
}
