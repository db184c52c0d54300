//! Walks code as one cell's compiler reads it, and notes what it comes across.
//!
//! Names, types, values and reach rest on each other in C++, so one [`Walker`] does it all. Each file gives it one skill.

mod associated;
mod bounds;
mod branches;
mod budget;
mod calls;
mod classes;
mod comparisons;
mod construction;
mod declarations;
mod deduction;
mod disguised;
mod expressions;
mod fragments;
mod frame;
mod functions;
mod instantiations;
mod interest;
mod lambdas;
mod launches;
mod lookup;
mod loops;
mod members;
mod operators;
mod outliers;
mod outside;
mod overloads;
mod ranks;
mod repeats;
mod roots;
mod scouting;
mod skimming;
mod statements;
mod substitution;
mod type_names;
mod walker;
mod writes;

pub(crate) use budget::Budget;
pub(crate) use roots::is_generic;
pub(crate) use walker::Walker;
