//! The exit status.

use cuda_lsp_project::run::Account;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Clean = 0,
    Failed = 1,
    NotDone = 2,
}

impl Status {
    pub fn of_run(account: &Account, has_failed: bool) -> Self {
        match has_failed {
            true => Self::Failed,
            false if account.is_complete() => Self::Clean,
            false => Self::NotDone,
        }
    }
}
