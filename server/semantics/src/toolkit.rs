//! The toolkit's own types and names, which stand in for the headers that we do not read.

use std::sync::LazyLock;

use cuda_lsp_model::api::{ApiIndex, Entry, Kind, Library, Shape};
use cuda_lsp_model::device;
use cuda_lsp_syntax::preprocess::Unit;
use rustc_hash::FxHashSet;

use crate::entities::Type;
use crate::library_names::without_std;
use crate::numbers::Number;

pub(crate) const FRAGMENT: &str = "nvcuda::wmma::fragment";

const HALF: &str = "__half";
const HALF2: &str = "__half2";
const BFLOAT: &str = "__nv_bfloat16";
const BFLOAT2: &str = "__nv_bfloat162";

/// The one name that we use for a 16-bit float or a pair of them.
pub(crate) fn narrow_float(name: &str) -> Option<&'static str> {
    match name {
        "half" | "__half" | "__nv_half" | "nv_half" => Some(HALF),
        "half2" | "__half2" | "__nv_half2" | "nv_half2" => Some(HALF2),
        "nv_bfloat16" | "__nv_bfloat16" => Some(BFLOAT),
        "nv_bfloat162" | "__nv_bfloat162" => Some(BFLOAT2),
        _ => None,
    }
}

/// Every name of a type.
fn spellings(name: &str) -> impl Iterator<Item = &str> {
    let is_alias = move |alias: &&str| *alias != name && narrow_float(alias) == Some(name);
    let aliases = ["half", "__nv_half", "nv_half", "half2", "__nv_half2", "nv_half2", "nv_bfloat16", "nv_bfloat162"];
    aliases.into_iter().filter(is_alias).chain([name])
}

/// Those names, and for a pair of 16-bit floats the names of one, of which a trait often makes the pair.
pub(crate) fn spellings_with_element(name: &str) -> impl Iterator<Item = &str> {
    let element = name.strip_suffix('2').filter(|element| narrow_float(element).is_some());
    spellings(name).chain(element.into_iter().flat_map(spellings))
}

/// The namespaces of the index that the unit may open with `using namespace`.
pub(crate) fn bundled_namespaces(unit: &Unit) -> impl Iterator<Item = &'static str> {
    let may_have =
        |library: Library| unit.includes_library(library) || library.is_of_cccl() && unit.has_foreign_headers();
    let libraries = [Library::Cub, Library::Thrust, Library::CooperativeGroups];
    libraries.into_iter().filter(move |library| may_have(*library)).map(Library::as_str)
}

/// Whether the last word of a name is that of an element type that only fragments have.
pub(crate) fn is_fragment_precision(word: &str) -> bool {
    matches!(word, "tf32" | "s4" | "u4" | "b1")
}

/// Whether it is one of the types that say what a `wmma::fragment` holds.
pub(crate) fn is_fragment_tag(name: &str) -> bool {
    let last = name.strip_prefix("nvcuda::wmma::").and_then(|rest| rest.rsplit("::").next());
    last.is_some_and(|word| matches!(word, "matrix_a" | "matrix_b" | "accumulator") || is_fragment_precision(word))
}

/// A type such as `float4`.
struct Vector {
    element: Number,
    length: u32,
}

fn vector(name: &str) -> Option<Vector> {
    let length = name.chars().last()?.to_digit(10).filter(|length| (1..=4).contains(length))?;
    let element = match &name[..name.len() - 1] {
        "char" => Number::SignedChar,
        "uchar" => Number::UnsignedChar,
        "longlong" => Number::LongLong,
        "ulonglong" => Number::UnsignedLongLong,
        "dim" if length == 3 => Number::UnsignedInt,
        stem @ ("short" | "ushort" | "int" | "uint" | "long" | "ulong" | "float" | "double") => Number::named(stem)?,
        _ => return None,
    };
    Some(Vector { element, length })
}

/// Known for the vectors and the 16-bit floats.
pub(crate) fn size_of(name: &str) -> Option<i128> {
    match name {
        HALF | BFLOAT => Some(2),
        HALF2 | BFLOAT2 => Some(4),
        _ => vector(name).map(|vector| (vector.element.bytes() * vector.length).into()),
    }
}

pub(crate) fn type_named(index: &ApiIndex, name: &str) -> Option<Type> {
    if let Some(number) = Number::named(name) {
        return Some(Type::Number(number));
    }
    if let Some(name) = narrow_float(name).or(vector(name).map(|_| name)) {
        return Some(Type::Toolkit(name.into()));
    }
    match index.get(name).filter(|entry| entry.kind == Kind::Type && !entry.is_in_namespace())?.shape() {
        Some(Shape::Record(record)) => Some(Type::Toolkit(record.into())),
        Some(_) => Some(Type::Toolkit(name.into())),
        None => Some(Type::Unknown),
    }
}

/// A type as the tables write it: `const cudaDeviceProp *` or `char[256]`.
pub(crate) fn written_type(index: &ApiIndex, written: &str) -> Type {
    let name = written.split(['*', '[', '&']).next().unwrap_or("").trim();
    let bare = name.trim_start_matches("const ").trim_start_matches("struct ").trim_start_matches("enum ");
    let mut of = if bare == "void" { Type::Void } else { type_named(index, bare).unwrap_or_default() };
    if name.starts_with("const ") {
        of = of.constant();
    }
    for _ in written.matches(['*', '[']) {
        of = of.pointer();
    }
    of
}

pub(crate) fn shape_of<'a>(index: &'a ApiIndex, of: &Type) -> Option<Shape<'a>> {
    let Type::Toolkit(name) = of.bare() else { return None };
    index.get(name)?.shape()
}

/// Whether it is certainly a structure, which no number or pointer converts to or from.
pub(crate) fn is_plain_record(index: &ApiIndex, of: &Type) -> bool {
    let is_vector = matches!(of.bare(), Type::Toolkit(name) if vector(name).is_some());
    !of.is_toolkit("dim3") && (is_vector || matches!(shape_of(index, of), Some(Shape::Record(_))))
}

pub(crate) fn field_type(index: &ApiIndex, record: &str, field: &str) -> Type {
    let is_axis = matches!(field, "x" | "y" | "z" | "w");
    match (record, vector(record)) {
        (HALF2, _) if is_axis => Type::Toolkit(HALF.into()),
        (BFLOAT2, _) if is_axis => Type::Toolkit(BFLOAT.into()),
        (_, Some(vector)) if is_axis => Type::Number(vector.element),
        _ => {
            let name = format!("{record}.{field}");
            // These libraries give a field another structure now and then, and the newest would misjudge the rest.
            let keeps_its_type = |entry: &&Entry| !entry.library.is_optional() || entry.known_details() == 1;
            match index.get(&name).filter(keeps_its_type).and_then(Entry::last_detail) {
                // A structure without a name of its own, whose fields stand under that of the field.
                Some("record") => Type::Toolkit(name.into()),
                Some(written) => written_type(index, written),
                None => Type::Unknown,
            }
        }
    }
}

/// What a function of the toolkit's returns.
pub(crate) fn result_type(index: &ApiIndex, function: &str) -> Type {
    let signature = index.get(function).filter(|entry| entry.kind == Kind::Function).and_then(Entry::last_detail);
    if let Some((result, _)) = signature.and_then(|signature| signature.split_once('(')) {
        return written_type(index, result);
    }
    let made = match function {
        "__float2half" | "__float2half_rn" | "__double2half" | "__int2half_rn" | "__ushort_as_half" | "__low2half"
        | "__high2half" => HALF,
        "__floats2half2_rn" | "__float2half2_rn" | "__float22half2_rn" | "__half2half2" | "__halves2half2" => HALF2,
        "__float2bfloat16" | "__float2bfloat16_rn" | "__low2bfloat16" | "__high2bfloat16" => BFLOAT,
        "__floats2bfloat162_rn" | "__float2bfloat162_rn" | "__float22bfloat162_rn" => BFLOAT2,
        "__half2float" | "__bfloat162float" | "__low2float" | "__high2float" => "float",
        _ => function.strip_prefix("make_").unwrap_or(""),
    };
    type_named(index, made).filter(|_| !made.is_empty()).unwrap_or_default()
}

/// Whether it is a structure in which the runtime gives a GPU's or a kernel's limits.
pub(crate) fn describes_gpu(of: &Type) -> bool {
    of.is_toolkit("cudaDeviceProp") || of.is_toolkit("cudaFuncAttributes")
}

/// Device functions whose result no compiler can foresee.
pub(crate) fn gives_varying_result(function: &str) -> bool {
    const FAMILIES: [&str; 4] = ["atomic", "__shfl", "__reduce_", "__match_"];
    matches!(function, "clock" | "clock64" | "__activemask")
        || FAMILIES.iter().any(|family| function.starts_with(family))
}

/// Whether the toolkit or the C library declares overloads of this global name, which compete with a project's own.
pub(crate) fn is_overloaded_outside(function: &str) -> bool {
    const MATH: &str = "min max abs fabs fmin fmax fma fmod sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p \
        pow sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc floor ceil trunc round rint copysign isnan isinf \
        isfinite signbit hypot printf malloc free memcpy memset";
    static NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| MATH.split_whitespace().collect());
    function.starts_with("__")
        || function.starts_with("atomic")
        || !device::overloads(function).is_empty()
        || NAMES.contains(function)
}

/// Whether a function that the project does not declare certainly leaves its arguments as they are.
pub(crate) fn takes_copies(index: &ApiIndex, function: &str) -> bool {
    let of_api = index.get(function).filter(|entry| entry.kind == Kind::Function && !entry.is_in_namespace());
    let has_reference =
        |entry: &Entry| entry.overloads.changes().iter().any(|(_, overloads)| overloads.contains("int &"));
    of_api.is_some_and(|entry| !has_reference(entry))
        || is_overloaded_outside(without_std(function))
        || matches!(function, "assert" | "fprintf" | "sprintf" | "snprintf" | "calloc")
}

/// Whether it is one of the runtime's functions that take a kernel, a grid and a block.
pub(crate) fn launches_kernel(function: &str) -> bool {
    matches!(function, "cudaLaunchKernel" | "cudaLaunchCooperativeKernel")
}

/// Whether a launch is made at a token that reads so.
pub(crate) fn starts_launch(word: &str) -> bool {
    matches!(word, "<<<" | "cudaLaunchKernelEx") || launches_kernel(word)
}

/// Whether it names the attribute that raises a kernel's dynamic shared memory.
pub(crate) fn is_shared_attribute(word: &str) -> bool {
    matches!(word, "cudaFuncAttributeMaxDynamicSharedMemorySize" | "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES")
}
