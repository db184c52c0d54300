//! Function signatures as the index writes them: `cudaError_t(void *, size_t, cudaStream_t =)`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter<'a> {
    pub type_name: &'a str,
    /// It has a default value, which the index writes as a trailing `=`.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    pub result: &'a str,
    pub parameters: Vec<Parameter<'a>>,
    pub variadic: bool,
}

impl<'a> Signature<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (result, list) = text.strip_suffix(')')?.split_once('(')?;
        let mut depth = 0;
        let top_level_comma = |character: char| {
            depth += i32::from("(<".contains(character)) - i32::from(")>".contains(character));
            character == ',' && depth == 0
        };
        let written: Vec<&str> = list.split(top_level_comma).map(str::trim).filter(|p| !p.is_empty()).collect();
        let parameters = written.iter().filter(|parameter| !parameter.ends_with("...")).map(|parameter| Parameter {
            type_name: parameter.trim_end_matches(" ="),
            optional: parameter.ends_with('='),
        });
        let variadic = written.last().is_some_and(|parameter| parameter.ends_with("..."));
        Some(Self { result: result.trim(), parameters: parameters.collect(), variadic })
    }

    pub fn takes(&self, arguments: usize) -> bool {
        let required = self.parameters.iter().filter(|parameter| !parameter.optional).count();
        arguments >= required && (self.variadic || arguments <= self.parameters.len())
    }

    /// `(void *, size_t, [cudaStream_t])`.
    pub fn parameter_text(&self) -> String {
        let text = |p: &Parameter| if p.optional { format!("[{}]", p.type_name) } else { p.type_name.to_owned() };
        let list: Vec<String> = self.parameters.iter().map(text).chain(self.variadic.then(|| "...".into())).collect();
        format!("({})", list.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_defaults_packs_and_nested_commas() {
        let signature = Signature::parse("int(void (*)(int, char), texture<T, 1> &, int =)").unwrap();
        assert_eq!([1, 2, 3, 4].map(|count| signature.takes(count)), [false, true, true, false]);
        let pack = Signature::parse("int(config *, Args &&...)").unwrap();
        assert_eq!([0, 1, 9].map(|count| pack.takes(count)), [false, true, true]);
    }
}
