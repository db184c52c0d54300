//! The program as one cell compiles it.
//!
//! A walk takes the part of a single cell. Whatever it asks about that cell, the view strikes off the cells that would
//! have answered otherwise. So one walk stands for all the cells that are left, and most code is walked once.

use std::cell::RefCell;

use cuda_lsp_model::{Cell, Certainty, Matrix, Presence};
use cuda_lsp_syntax::cuda::Parsed;
use cuda_lsp_syntax::cuda::ast::{Head, Statement};

use crate::program::ItemRef;

/// The presences that were asked about last. Neighbouring tokens share theirs.
const REMEMBERED: usize = 8;

pub(crate) struct CellView<'a> {
    matrix: &'a Matrix,
    cell: usize,
    /// The cells that lack a device feature, if this is one of them.
    trouble: Option<&'a Presence>,
    /// The cells that have agreed so far, this one among them.
    alike: RefCell<Vec<usize>>,
    asked: RefCell<Vec<Presence>>,
}

impl<'a> CellView<'a> {
    /// Takes the part of one of `cells`, and of one with `trouble` if there is any.
    pub fn new(matrix: &'a Matrix, cells: Vec<usize>, trouble: Option<&'a Presence>) -> Self {
        let troubled = cells.iter().find(|cell| trouble.is_some_and(|trouble| trouble.cells()[**cell].is_possible()));
        let (cell, trouble) = (*troubled.unwrap_or(&cells[0]), troubled.and(trouble));
        Self { matrix, cell, trouble, alike: cells.into(), asked: RefCell::default() }
    }

    /// Whether the cell lacks a device feature that the code has somewhere. The walk then follows more calls, which
    /// does the other cells no harm, so this strikes none off.
    pub fn has_device_trouble(&self) -> bool {
        self.trouble.is_some()
    }

    /// One cell for each way in which those with trouble that are left see some presences. It strikes none off.
    pub fn troubled_that_differ(&self, presences: &[Presence]) -> Vec<usize> {
        let mut found = vec![self.cell];
        let varying: Vec<&Presence> = presences.iter().filter(|presence| presence.best() != presence.worst()).collect();
        let Some(trouble) = self.trouble.filter(|_| !varying.is_empty()) else { return found };
        for &cell in self.alike.borrow().iter().filter(|cell| trouble.cells()[**cell].is_possible()) {
            let agrees = |other: &usize| varying.iter().all(|one| one.cells()[cell] == one.cells()[*other]);
            if !found.iter().any(agrees) {
                found.push(cell);
            }
        }
        found
    }

    pub fn cell(&self) -> usize {
        self.cell
    }

    pub fn into_alike(self) -> Vec<usize> {
        self.alike.into_inner()
    }

    pub fn certainty(&self, presence: &Presence) -> Certainty {
        let own = presence.cells()[self.cell];
        if presence.best() == presence.worst() || self.asked.borrow().iter().any(|asked| asked.is_same_as(presence)) {
            return own;
        }
        self.alike.borrow_mut().retain(|cell| presence.cells()[*cell] == own);
        let mut asked = self.asked.borrow_mut();
        asked.truncate(REMEMBERED - 1);
        asked.insert(0, presence.clone());
        own
    }

    /// Something that follows from the cell, such as the value of `__CUDA_ARCH__`.
    pub fn answer<T: PartialEq>(&self, question: impl Fn(Cell) -> T) -> T {
        let cells = self.matrix.cells();
        let own = question(cells[self.cell]);
        self.alike.borrow_mut().retain(|cell| question(cells[*cell]) == own);
        own
    }

    pub fn head(&self, item: &ItemRef) -> Option<Parsed<Head>> {
        item.code().head(item.position, &|presence| self.certainty(presence))
    }

    pub fn thinned_body(&self, item: &ItemRef, wanted: &[usize]) -> Option<Parsed<Statement>> {
        item.code().thinned_body(item.position, wanted, &|presence| self.certainty(presence))
    }

    pub fn body(&self, item: &ItemRef) -> Option<Parsed<Statement>> {
        item.code().body(item.position, &|presence| self.certainty(presence))
    }
}
