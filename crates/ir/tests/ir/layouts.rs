//! Sizes and offsets agree with LLVM's on every target.

use memopt_ir::{Function, Module, Op, Type};

use crate::support::{edited, opt, refusal};

const TYPES: &str = "i1; i24; i64; i128; i256; half; double; x86_fp80; fp128; ptr; ptr addrspace(3); ptr addrspace(270); \
    <3 x i8>; <5 x i1>; <2 x i32>; <3 x float>; <8 x ptr>; [3 x i24]; {}; { i8 }; { i8, i64, i8 }; <{ i8, i64 }>; \
    { i8, [0 x double] }";

/// Compares the size of each type, its offset after one byte, and its alignment on the stack.
fn check(target: &str) {
    let mut source = format!("target {target}\n");
    for (index, ty) in TYPES.split("; ").enumerate() {
        for (name, indices) in [("size", "i32 0, i32 1, i32 1"), ("align", "i32 0, i32 1")] {
            let address = format!("getelementptr ({{ i8, [1 x {ty}] }}, ptr null, {indices})");
            source += &format!("define i32 @{name}{index}() {{ ret i32 ptrtoint (ptr {address} to i32) }}\n");
        }
        source += &format!("@g{index} = external global {ty}\n");
    }
    let folded = opt(&source, "-passes=instcombine");
    let expected: Vec<u64> = folded.lines().filter_map(|line| line.strip_prefix("  ret i32 ")?.parse().ok()).collect();
    let module = Module::parse(source.as_bytes()).unwrap();
    for (index, name) in TYPES.split("; ").enumerate() {
        let ty = module.global(module.find_global(format!("g{index}").as_bytes()).unwrap()).ty;
        let (size, align) = (module.types().alloc_size(ty).unwrap(), module.types().align(ty));
        assert_eq!([align + size, align], expected[index * 2..][..2], "{name} with {target}");
    }

    let allocas: String = TYPES.split("; ").map(|ty| format!("  alloca {ty}\n")).collect();
    let source = format!("target {target}\ndefine void @f() {{\n{allocas}  ret void\n}}");
    // Some targets want their allocas in another address space.
    let printed = opt(source.replace("-A5", ""), "-passes=verify");
    let stated = printed.lines().filter_map(|line| line.rsplit_once(", align ")?.1.parse().ok());
    let module = Module::parse(source.as_bytes()).unwrap();
    let f = Function::parse(&module, module.definitions()[0]).unwrap();
    let assumed = f.insts(f.entry()).filter(|&inst| f.op(inst) == Op::Alloca).map(|inst| 1u64 << f.align(inst));
    assert_eq!(Vec::from_iter(assumed), Vec::<u64>::from_iter(stated), "{target}");
}

#[test]
fn stated_layouts() {
    for triple in ["i686-linux", "i386-apple-darwin", "armv7-apple-ios", "thumbv7m", "s390x", "amdgcn", "avr", "msp430"]
    {
        let stated = opt(format!("target triple = \"{triple}\""), "-passes=verify");
        check(stated.lines().find_map(|line| line.strip_prefix("target ")).unwrap());
    }
    check("datalayout = \"\"");
    check("datalayout = \"E-p:16:8-a:32-i32:16-v64:8\"");
}

#[test]
fn a_triple_implies_its_layout() {
    let triples = "x86_64-linux-gnu aarch64-linux-gnu arm64-apple-macosx riscv64 riscv32 loongarch64 powerpc64le \
        powerpc64 nvptx64 wasm32 i686-linux-gnu";
    triples.split(' ').for_each(|triple| check(&format!("triple = \"{triple}\"")));
}

#[test]
fn a_rarer_triple_needs_a_layout() {
    refusal("target triple = »\"msp430\"", "needs a 'target datalayout'");
}

#[test]
fn initializers_follow_the_byte_order() {
    for (order, expected) in [("e", 0x0401), ("E", 0x0203)] {
        let table = "@g = constant [2 x i16] [i16 258, i16 772]";
        edited(format!("target datalayout = \"{order}\"\n{table}\ndefine void @f() {{ ret void }}"), |f| {
            let middle = f.initial_value(f.module().find_global(b"g").unwrap(), 1, Type::I16).unwrap();
            assert_eq!(f.as_bits(middle), Some(expected));
        });
    }
}
