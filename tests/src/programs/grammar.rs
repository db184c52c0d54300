//! Reads the files in `grammar/`. `grammar/program.txt` describes their format.

use std::collections::HashMap;

pub struct Grammar {
    rules: HashMap<String, Rule>,
}

pub struct Rule {
    /// How often the rule may stand inside itself before only its `last` forms are taken.
    pub most_nested: usize,
    pub forms: Vec<Form>,
}

/// One way to write a rule.
#[derive(Default)]
pub struct Form {
    pub weight: u32,
    pub is_last: bool,
    pub required: Vec<String>,
    pub forbidden: Vec<String>,
    pub bindings: Vec<Binding>,
    /// What goes to file scope, in this order.
    pub declarations: Vec<Vec<String>>,
    /// What takes the place of the hole.
    pub lines: Vec<String>,
}

pub struct Binding {
    pub variable: String,
    pub text: String,
}

impl Grammar {
    pub fn read() -> Self {
        let mut rules = HashMap::new();
        let folder = crate::repository().join("tests/src/programs/grammar");
        for entry in std::fs::read_dir(folder).expect("the grammar's folder") {
            let text = std::fs::read_to_string(entry.expect("a file").path()).expect("a text file");
            for section in text.split("\n== ").skip(1) {
                let (name, rule) = Rule::parse(section);
                assert!(rules.insert(name.to_owned(), rule).is_none(), "two rules are named {name}");
            }
        }
        Self { rules }
    }

    pub fn rule(&self, name: &str) -> &Rule {
        self.rules.get(name).unwrap_or_else(|| panic!("the grammar has no rule {name}"))
    }
}

impl Rule {
    fn parse(section: &str) -> (&str, Self) {
        let mut parts = section.split("\n-- ");
        let mut heading = parts.next().unwrap_or_default().split_whitespace();
        let name = heading.next().expect("a rule's name");
        let most_nested = heading.next().and_then(|word| word.parse().ok()).unwrap_or(usize::MAX);
        (name, Self { most_nested, forms: parts.map(Form::parse).collect() })
    }
}

impl Form {
    fn parse(text: &str) -> Self {
        let mut lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("//"));
        let heading = lines.next().expect("a form's heading");
        let mut form = Self::default();
        match heading.split_once(": ") {
            Some((conditions, line)) => {
                form.read_heading(conditions);
                form.lines.push(line.to_owned());
            }
            None => form.read_heading(heading),
        }
        for line in lines {
            form.read_line(line);
        }
        form
    }

    fn read_heading(&mut self, heading: &str) {
        let mut words = heading.split_whitespace();
        self.weight = words.next().and_then(|word| word.parse().ok()).expect("a form's weight");
        for word in words {
            match word.strip_prefix('!') {
                Some(variable) => self.forbidden.push(variable.to_owned()),
                None if word == "last" => self.is_last = true,
                None => self.required.push(word.to_owned()),
            }
        }
    }

    fn read_line(&mut self, line: &str) {
        if let Some(binding) = line.strip_prefix("let ") {
            let (variable, text) = binding.split_once(" = ").expect("let VARIABLE = text");
            self.bindings.push(Binding { variable: variable.to_owned(), text: text.to_owned() });
        } else if let Some(first) = line.strip_prefix("^ ") {
            self.declarations.push(vec![first.to_owned()]);
        } else if let Some(next) = line.strip_prefix(": ") {
            self.declarations.last_mut().expect("a declaration to go on with").push(next.to_owned());
        } else {
            self.lines.push(line.to_owned());
        }
    }
}
