use super::*;

const KERNEL: &str = r#".version 8.5
.target sm_90a, debug
.extern .func (.param .b32 r) helper (.param .b64 a);
.global .align 4 .b8 table[2][8] = {1, 2}, other;
.visible .entry k(.param .u64 .ptr.global.align 16 p) .maxntid 128, 2, 1
{
  .reg .pred %p<2>; .reg.v2.b32 %v; .reg .b32 %r<12>;
  .loc 1 7 3, function_name $L__s+2, inlined_at 1 20 5
  ld.param.u32 %r11, [p+4];
  { .reg .b32 %r1; mov.b32 %r1, %v.x; }
  @!%p1 bra DONE;
  mov.b32 %r1, %r12;
DONE: ret;
}
.file 1 "a b.cu"
.section .debug_str { $L__s: .b8 95, 0 }
"#;

fn declaration_of<'a>(module: &Module, text: &'a str, usage: &str) -> Option<&'a str> {
    let reference = module.reference_at(text.find(usage).unwrap()).unwrap();
    module.symbol_of(reference).map(|symbol| symbol.declaration.of(text))
}

#[test]
fn a_module_gives_its_target_functions_and_locations() {
    let module = Module::parse(KERNEL).unwrap();
    assert_eq!(module.target.unwrap().0.to_string(), "sm_90a");
    assert_eq!(
        module.functions.iter().map(|f| (f.name.of(KERNEL), f.has_body)).collect::<Vec<_>>(),
        [("helper", false), ("k", true)]
    );
    assert_eq!(module.functions[1].tuning(KERNEL, ".maxntid"), Some(&[128, 2, 1][..]));
    assert_eq!(module.locations[0].inlined_at, Some([1, 20, 5]));
    assert_eq!(module.file_name(KERNEL, 1), Some("a b.cu"));
    assert_eq!(module.symbols[module.symbol_at(KERNEL.find("table").unwrap()).unwrap()].bits, 128);
    assert!(module.duplicates.is_empty());
}

#[test]
fn names_resolve_through_ranges_and_scopes() {
    let module = Module::parse(KERNEL).unwrap();
    assert_eq!(declaration_of(&module, KERNEL, "%r11"), Some(".reg .b32 %r<12>"));
    assert_eq!(declaration_of(&module, KERNEL, "%r1, %v"), Some(".reg .b32 %r1"));
    assert_eq!(declaration_of(&module, KERNEL, "%r1, %r12"), Some(".reg .b32 %r<12>"));
    assert_eq!(declaration_of(&module, KERNEL, "DONE;"), Some("DONE:"));
    assert_eq!(declaration_of(&module, KERNEL, "%r12"), None);
}

#[test]
fn a_half_typed_statement_ends_where_the_next_begins() {
    let text = ".entry a() {\n add.s32 %r1,\n mul.lo.s32 %r1, %r2\n ret;\n.entry b() { exit; }";
    let module = Module::parse(text).unwrap();
    let opcodes: Vec<_> = module.instructions.iter().map(|instruction| instruction.opcode(text)).collect();
    assert_eq!(opcodes, ["add", "mul", "ret", "exit"]);
    assert_eq!(module.functions.iter().map(|f| f.instructions.clone()).collect::<Vec<_>>(), [0..3, 3..4]);
}

#[test]
fn a_colon_in_a_modifier_makes_no_label() {
    let text = "spcompress.b8.sp::2:4.x1 a, b;";
    assert_eq!(Module::parse(text).unwrap().instructions[0].mnemonic.of(text), "spcompress.b8.sp::2:4.x1");
}
