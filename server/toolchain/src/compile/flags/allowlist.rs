//! Which flags reach a compiler. None of them chooses a program or names a file, and all are safe for a shell.

use std::sync::LazyLock;

use cuda_lsp_model::nvcc::{NvccOption, Takes};
use regex::Regex;

use super::part::Meaning;

fn regex(pattern: &str) -> Regex {
    Regex::new(&format!("^(?:{pattern})$")).expect("a valid pattern")
}

/// nvcc's own options by their long names, with the value joined by `=`. A value that the help lists is allowed too
/// where the pattern has `LISTED`.
static OF_NVCC: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"device-debug|use_fast_math|expt-relaxed-constexpr|(?:expt-)?extended-lambda|extra-device-vectorization|restrict",
        r"|allow-unsupported-compiler|no-exceptions|no-host-device-(?:initializer-list|move-forward)|extensible-whole-program",
        r"|keep-device-functions|enable-tile|skip-ptx-semantics-check|disable-warnings",
        r"|W(?:reorder|conversion|default-stream-launch|missing-launch-bounds|ext-lambda-captures-this|no-deprecated-declarations)",
        r"|(?:ftz|prec-div|prec-sqrt|fmad|relocatable-device-code|static-global-template-stub)=(?:true|false)",
        r"|(?:device-entity-has-hidden-visibility|device-stack-protector)=(?:true|false)",
        r"|(?:maxrregcount|optimize|split-compile|ftemplate-depth|jump-table-density)=[0-9]{1,5}",
        r"|diag-(?:suppress|warn|error)=[0-9a-z_]{1,80}",
        r"|(?:std|default-stream|dopt|Ofast-compile|Werror)=LISTED",
    ))
});

static IRRELEVANT_OF_NVCC: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"compile|device-w|link|lib|shared|output-.*|objdir-as-tempdir|library.*|cudart|cudadevrt|no-device-link|machine|m64",
        r"|generate-(?:nonsystem-)?dependenc.*|dependency-.*|forward-unknown-.*|debug|profile|generate-line-info|source-in-ptx",
        r"|compress-mode|no-compress|(?:fatbin|linker|nvlink|archive)-options|threads|jobserver|keep|keep-dir|save-temps|verbose2?",
        r"|time|resource-usage|Wno-deprecated-gpu-targets|(?:no-)?display-error-number|brief-diagnostics|ftemplate-backtrace-limit",
        r"|optimization-info|use-local-env|frandom-seed|fmax-errors|fdevice-time-trace.*",
    ))
});

static OF_PTXAS: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"(?:-O=?|--opt-level=)[0-4]|--?maxrregcount=[0-9]{1,3}|(?:-dlcm|-dscm|-flcm|-fscm|--(?:def|force)-(?:load|store)-cache)=[a-z]{2}",
        r"|(?:--register-usage-level|-regUsageLevel)=[0-9]{1,2}|--?(?:allow-expensive-optimizations|fmad)=(?:true|false)",
        r"|-Werror|--warning-as-error|-w|--disable-warnings|--warn-on-(?:spills|local-memory-usage|double-precision-use)",
        r"|-warn-(?:spills|lmem-usage|double-usage)|--?suppress-stack-size-warning",
    ))
});

static IRRELEVANT_OF_PTXAS: LazyLock<Regex> = LazyLock::new(|| regex("-v|--verbose|-lineinfo|--generate-line-info"));

static OF_FRONT_END: LazyLock<Regex> =
    LazyLock::new(|| regex(r"--diag_(?:suppress|remark|warning|error)=[0-9a-z_]{1,80}|--promote_warnings"));

/// Those that define a macro, change what C++ is accepted, or choose warnings.
static OF_HOST: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"-pthread|-O(?:[0-3sgz]|fast)?|-std=(?:c|gnu)(?:\+\+)?[0-9][0-9a-z]|-w|-W[a-z][a-z0-9+=-]{1,80}|-pedantic(?:-errors)?",
        r"|-f(?:no-)?(?:openmp|openmp-simd|openacc|fast-math|finite-math-only|math-errno|exceptions|rtti|permissive|(?:un)?signed-char)",
        r"|-f(?:no-)?(?:short-wchar|short-enums|char8_t|coroutines|concepts|ms-extensions|operator-names|sized-deallocation|aligned-new)",
        r"|-fsanitize=[a-z-]{1,30}|-f(?:template-depth|constexpr-(?:depth|ops-limit|loop-limit))=[0-9]{1,10}",
        r"|-m(?:arch|cpu)=[a-z0-9][a-z0-9.+-]{0,60}",
        r"|-m(?:no-)?(?:avx|sse|ssse3|fma|f16c|bmi|popcnt|aes|pclmul|lzcnt|amx|sha|adx|cx16)[a-z0-9.-]{0,20}",
    ))
});

static IRRELEVANT_OF_HOST: LazyLock<Regex> = LazyLock::new(|| {
    regex(concat!(
        r"-c|-o=.*|-g.*|-v|-pipe|-W[la].*|-W|-M.*|-[lL].*|-m64|-mtune=.*|-shared|-rdynamic|-Xlinker=.*|--cuda-path.*",
        r"|-f(?:no-)?(?:PI[CE]|pi[ce]|visibility.*|diagnostics.*|color.*|strict-aliasing|omit-frame-pointer|stack-.*|unroll-loops)",
        r"|-f(?:no-)?(?:(?:function|data)-sections|plt|lto.*|fat-lto-objects|wrapv|message-length.*|(?:file|debug)-prefix-map.*)",
    ))
});

/// A pattern takes half a millisecond to build, so the second is asked only if it has to be.
fn sort(is_allowed: bool, is_irrelevant: impl FnOnce() -> bool) -> Meaning {
    match () {
        () if is_allowed => Meaning::Option,
        () if is_irrelevant() => Meaning::Irrelevant,
        () => Meaning::Dropped,
    }
}

/// `value` is one item, if the option takes a list.
pub fn of_nvcc(option: &NvccOption, value: Option<&str>) -> Meaning {
    let written = match value {
        Some(value) if option.value(value).is_some() => format!("{}=LISTED", option.long),
        Some("LISTED") => return Meaning::Dropped,
        Some(value) => format!("{}={value}", option.long),
        None if option.takes == Takes::Nothing => option.long.to_owned(),
        None => return Meaning::Dropped,
    };
    sort(OF_NVCC.is_match(&written), || IRRELEVANT_OF_NVCC.is_match(option.long))
}

pub fn of_ptxas(flag: &str) -> Meaning {
    sort(OF_PTXAS.is_match(flag), || IRRELEVANT_OF_PTXAS.is_match(flag))
}

/// The front end's other flags only shape its messages.
pub fn of_front_end(flag: &str) -> Meaning {
    sort(OF_FRONT_END.is_match(flag), || true)
}

pub fn of_host(flag: &str) -> Meaning {
    sort(OF_HOST.is_match(flag), || IRRELEVANT_OF_HOST.is_match(flag))
}
