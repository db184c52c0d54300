//! nvcc's verdicts in one cell. They are kept in `target/oracle` by a program's text, so a second run costs seconds.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use super::batch::{Cell, compile_alone, compile_together};
use super::program::Program;

const PROGRAMS_IN_A_BATCH: usize = 300;

pub struct Verdicts {
    cell: Cell,
    errors: BTreeMap<String, Vec<String>>,
}

#[derive(Hash, Clone, Copy)]
enum Compiled {
    Together,
    Alone,
}

impl Verdicts {
    /// Compiles those of the programs that have no verdict yet.
    pub fn of(programs: &[Program], cell: Cell) -> Self {
        let stored = fs::read(file_of(cell)).unwrap_or_default();
        let mut verdicts = Self { cell, errors: serde_json::from_slice(&stored).unwrap_or_default() };
        let is_new = |program: &&Program| !verdicts.errors.contains_key(&key(program, Compiled::Together));
        let (with_header, without): (Vec<_>, Vec<_>) =
            programs.iter().filter(is_new).partition(|program| program.uses_compatibility_header);
        for batch in without.chunks(PROGRAMS_IN_A_BATCH).chain(with_header.chunks(PROGRAMS_IN_A_BATCH)) {
            let errors = compile_together(batch, cell);
            for program in batch {
                verdicts.errors.insert(key(program, Compiled::Together), errors[&program.seed].clone());
            }
            verdicts.store();
        }
        verdicts
    }

    /// None if the program builds. A compile of the program alone overrules that of its batch.
    pub fn errors(&self, program: &Program) -> &[String] {
        let alone = self.errors.get(&key(program, Compiled::Alone));
        alone.unwrap_or_else(|| &self.errors[&key(program, Compiled::Together)])
    }

    /// Compiles the program alone, and says whether that bears out its batch.
    pub fn confirm(&mut self, program: &Program) -> bool {
        let alone = key(program, Compiled::Alone);
        if !self.errors.contains_key(&alone) {
            self.errors.insert(alone, compile_alone(program, self.cell));
            self.store();
        }
        self.errors(program).is_empty() == self.errors[&key(program, Compiled::Together)].is_empty()
    }

    fn store(&self) {
        let file = file_of(self.cell);
        let folder = file.parent().expect("a folder");
        fs::create_dir_all(folder).expect("a writable folder");
        let draft = tempfile::NamedTempFile::new_in(folder).expect("a new file");
        fs::write(&draft, serde_json::to_vec_pretty(&self.errors).expect("JSON")).expect("a writable file");
        draft.persist(&file).expect("a writable folder");
    }
}

fn file_of(cell: Cell) -> PathBuf {
    crate::repository().join(format!("target/oracle/{cell}.json"))
}

fn key(program: &Program, compiled: Compiled) -> String {
    let mut hasher = DefaultHasher::new();
    program.to_string().hash(&mut hasher);
    compiled.hash(&mut hasher);
    format!("{}-{:016x}", program.seed, hasher.finish())
}
