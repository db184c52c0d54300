//! One binary for all the tests from outside, since each more would be linked again.

mod api;
mod baselines;
mod cases;
mod check;
mod crawler;
mod docs;
mod edits;
mod faults;
mod fixes;
mod fuzz;
mod guards;
mod kernels;
mod limits;
mod neovim;
mod occupancy;
mod protocol;
mod ptx;
mod saved_files;
mod scan;
mod toolkits;
mod trust;
