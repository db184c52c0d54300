//! The names of the rules. `docs/rules.md` and `cuda-lsp explain` describe them.

use crate::spelled_enum;

spelled_enum! {
    pub enum Rule {
        ApiUnavailable = "api-unavailable",
        ApiRemoved = "api-removed",
        ApiChanged = "api-changed",
        ApiDeprecated = "api-deprecated",
        GuardSuspect = "guard-suspect",
        GuardDead = "guard-dead",
        ArchFeature = "arch-feature",
        ArchUnsupported = "arch-unsupported",
        ArchDeprecated = "arch-deprecated",
        PtxVersion = "ptx-version",
        CompileError = "compile-error",
        Spill = "spill",
        LocalMemory = "local-memory",
        Config = "config",
        NotChecked = "not-checked",
    }
}
