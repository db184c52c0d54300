use std::path::Path;
use std::sync::Arc;

use cuda_lsp_model::Matrix;
use cuda_lsp_model::api::ApiIndex;

use super::*;
use crate::Source;
use crate::preprocess::{Headers, Options, Unit};

struct OneHeader(&'static str);

impl Headers for OneHeader {
    fn find(&self, name: &str, _: bool, _: &Path) -> Option<Arc<Source>> {
        Some(Source::new(name, self.0).into())
    }
}

fn with_program<T>(header: &'static str, text: &str, ask: impl Fn(&Program) -> T) -> T {
    let matrix = Matrix::new(vec!["12.9".parse().unwrap()], vec!["80".parse().unwrap()]);
    let (index, options) = (ApiIndex::default(), Options::default());
    let source = Source::new("a.cu", format!("#include \"a.h\"\n{text}"));
    let unit = Unit::read(source.into(), &matrix, &index, &options, &OneHeader(header)).unwrap();
    ask(&Program::new(unit, 0).unwrap())
}

fn receiver(header: &'static str, text: &str) -> Option<String> {
    with_program(header, text, |program| {
        let field = program.code.tokens.iter().rposition(|token| token.text == "clockRate").unwrap();
        program.receiver_type(&program.code, field).map(|found| found.name)
    })
}

fn block_of(text: &str) -> [Option<i64>; 3] {
    with_program("constexpr int kWarp = 32;", text, |program| {
        program.dimensions(&program.code, program.code.launches().next().unwrap().block)
    })
}

#[test]
fn functions_are_found_through_macros_classes_and_split_heads() {
    let text = "namespace n { template <class T = int> struct S : B<T> { S() : a{1}, b(2) {} int x{3};
        HD bool operator()(int) const { return 1; } };
        #if __CUDA_ARCH__
        __global__ void __launch_bounds__(64) k(int) {
        #else
        __global__ void k(long) {
        #endif
        } int table[] = {1, 2}; extern \"C\" { struct S *last(void) { } } }";
    let found = with_program("#define HD __host__ __device__", text, |program| {
        let show = |f: &Function| {
            format!("{}::{} {:?} {}", f.scope.join("::"), program.code.text(f.name), f.space, f.is_template)
        };
        program.code.functions.iter().map(show).collect::<Vec<_>>()
    });
    assert_eq!(
        found,
        ["n::S::S Host true", "n::S::operator HostDevice true", "n::k Kernel false", "n::last Host false"]
    );
}

#[test]
fn a_receiver_is_followed_through_pointers_members_arrays_and_aliases() {
    let header = "typedef cudaDeviceProp Props; struct Gpu { Props all[4]; const Props &get() const; };";
    for text in [
        "int f(const cudaDeviceProp *p) { return p->clockRate; }",
        "int f() { cudaDeviceProp a, b; return (&b)->clockRate; }",
        "int f(Gpu &gpu) { return gpu.all[1].clockRate; }",
        "int f(Gpu *gpu) { auto &p = gpu->get(); return p.clockRate; }",
        "int f(std::vector<cudaDeviceProp> v) { using P = Props; return ((P *) v.data())->clockRate + v[0].clockRate; }",
        "struct A { int f() { return p_.clockRate; } Props p_; };",
    ] {
        assert_eq!(receiver(header, text).as_deref(), Some("cudaDeviceProp"), "{text}");
    }
}

#[test]
fn an_inner_declaration_hides_an_outer_one() {
    assert_eq!(receiver("", "cudaDeviceProp p; int f() { Mine p; return p.clockRate; }").as_deref(), Some("Mine"));
    assert_eq!(receiver("", "template <class cudaDeviceProp> int f(cudaDeviceProp p) { return p.clockRate; }"), None);
}

#[test]
fn launch_dimensions_are_folded() {
    assert_eq!(block_of("void f(int n) { dim3 b(kWarp * 2, n); k<8><<<1, b>>>(); }"), [Some(64), None, Some(1)]);
    assert_eq!(block_of("void f() { int t = 1 << 11; k<<<dim3{1}, t>>>(); }"), [Some(2048), Some(1), Some(1)]);
}

#[test]
fn a_variable_that_may_change_is_not_folded() {
    for change in ["t /= 2;", "clamp(t);", "get(&t);", "int &r = t;"] {
        assert_eq!(block_of(&format!("void f() {{ int t = 2048; {change} k<<<1, t>>>(); }}")), [None; 3], "{change}");
    }
    assert_eq!(block_of("void f(int t = 2048) { k<<<1, t>>>(); }"), [None; 3]);
}
