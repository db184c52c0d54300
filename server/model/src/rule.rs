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
        SpillSite = "spill-site",
        LaunchInvalid = "launch-invalid",
        Budget = "budget",
        Regression = "regression",
        PtxName = "ptx-name",
        PtxSyntax = "ptx-syntax",
        Fp64 = "fp64",
        IntegerDivision = "integer-division",
        HighRegisters = "high-registers",
        LowOccupancy = "low-occupancy",
        SharedPressure = "shared-pressure",
        NarrowAccess = "narrow-access",
        NoLaunchBounds = "no-launch-bounds",
        NotInlined = "not-inlined",
        RuledOut = "ruled-out",
        GpuMismatch = "gpu-mismatch",
        BuildFlags = "build-flags",
        Config = "config",
        NotChecked = "not-checked",
    }
}
