use super::{Preamble, parse_in_stretches, token};
use crate::diag::{Code, Findings};
use crate::ir::layout::DataLayout;
use crate::ir::{ConstKind, GlobalKind, MAX_NESTING, MdId, MdValue, Module};
use crate::vocabulary::{AttrKind, BinaryOp, CastOp, DiField, DiKind, Flags, Linkage, RmwOp};

fn read(source: &[u8], stretches: usize) -> (Option<Module<'_>>, Findings) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(64 << 20).build().unwrap();
    let mut findings = Findings::default();
    (pool.install(|| parse_in_stretches(source, |_, _| stretches, &mut findings)), findings)
}

fn module(source: &str) -> Module<'_> {
    let (module, findings) = read(source.as_bytes(), 1);
    module.unwrap_or_else(|| panic!("{:?}", findings.problems))
}

fn codes(source: &str) -> Vec<Code> {
    read(source.as_bytes(), 1).1.problems.iter().map(|problem| problem.code).collect()
}

/// The initializer of `@g = global TYPED_CONSTANT`.
fn constant(typed_constant: &str) -> ConstKind<'static> {
    let module = module(format!("@g = global {typed_constant}").leak());
    let GlobalKind::Variable(variable) = &module.globals.items[0].kind else { panic!() };
    module.constants[variable.initializer.unwrap()].kind.clone()
}

/// Everything about the result, ids and offsets included.
fn outcome(source: &[u8], stretches: usize) -> String {
    let (module, findings) = read(source, stretches);
    format!("{module:?} {:?} {:?}", findings.problems, findings.ledger.into_losses())
}

fn fixtures() -> impl Iterator<Item = std::path::PathBuf> {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures"));
    let paths = files.into_iter().map(|entry| entry.unwrap().into_path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "ll"))
}

#[test]
fn the_short_ways_through_debug_nodes_read_what_the_general_ones_do() {
    let nodes = |source: &str| {
        let (module, findings) = read(source.as_bytes(), 1);
        let messages = Vec::from_iter(findings.problems.iter().map(|problem| &problem.message));
        format!("{:?} {messages:?}", module.map(|module| module.metadata))
    };
    let odd_values = ["0", "65536", "9999999", "10000000", "4294967296", "007", "-1", "!0", "!9"];
    let odd = odd_values.into_iter().flat_map(|it| {
        let nodes = [
            format!("!DILocation(line: {it}, column: 1, scope: !0)"),
            format!("!DILocation(line: 1, column: {it}, scope: !0)"),
            format!("!DIBasicType(tag: {it}, size: 8)"),
            format!("!DIDerivedType(tag: 15, size: {it}, baseType: !0)"),
            format!("!DIDerivedType(tag: 15, baseType: {it}, size: 8)"),
            format!("!DIGenericSubrange(count: {it}, stride: 1)"),
        ];
        nodes.map(|node| {
            let flag = "!{i32 2, !\"Debug Info Version\", i32 3}";
            format!("!llvm.module.flags = !{{!0}}\n!0 = {flag}\n!1 = {node}")
        })
    });
    for source in fixtures().filter_map(|path| std::fs::read_to_string(path).ok()).chain(odd) {
        // The short ways need some text behind them, and a comma right behind each value.
        let source = format!("{source}\n;{:300}\n", "");
        // An inline node must keep its offset.
        let respell = |line: &str| match line.starts_with('!') && !line.contains('"') {
            true => {
                line.replace(", ", " ,").replace(" ,!", ", !").replace(" ,distinct", ", distinct")
            }
            false => line.to_owned(),
        };
        let respelled: String = source.split_inclusive('\n').map(respell).collect();
        assert!(nodes(&source) == nodes(&respelled), "{source}");
    }
}

#[test]
fn the_cuts_do_not_show_in_any_fixture() {
    let mut cut = 0;
    for path in fixtures() {
        let source = std::fs::read(&path).unwrap();
        let serial = outcome(&source, 1);
        for stretches in [2, 5, 40] {
            assert!(outcome(&source, stretches) == serial, "{} in {stretches}", path.display());
        }
        let readers = Preamble::read(&source).finish_in_parallel(5);
        cut += usize::from(readers.is_some_and(|(_, later)| later.len() > 1));
    }
    assert!(cut > 5, "only {cut} fixtures were really read in stretches");
}

#[test]
fn lines_that_only_look_like_entities_are_no_cuts() {
    for source in [
        "@a = global [17 x i8] c\"\n@b = global i8 0\"\n@c = global i8 0\n",
        "/*\n@a = global i8 0\n@b = global i8 0\n*/\n@c = global i8 0\n",
        "!0 = !{\n!1,\n!1}\n!1 = !{}\n",
        "@a = global i8 0\n@b = external global %t\n%t = type { i8 }\n@c = global %t { i8 1 }\n",
    ] {
        module(source);
        assert_eq!(outcome(source.as_bytes(), 30), outcome(source.as_bytes(), 1));
    }
}

#[test]
fn any_bytes_and_line_ends() {
    assert!(module("").globals.is_empty());
    assert_eq!(constant("[3 x i8] c\"a\r\nb\""), ConstKind::Bytes(b"a\nb".into()));
    assert_eq!(constant(r#"[5 x i8] c"\0D\0a\\\q""#), ConstKind::Bytes(b"\r\n\\\\q".into()));
    let (module, _) = read(b"; \xff\r@\"\xfe\"\t=\0global i8 0 ;", 1);
    assert_eq!(module.unwrap().globals.items[0].name.text(), Some(&b"\xfe"[..]));
}

#[test]
fn a_table_has_one_form_however_it_is_spelled() {
    let table = |ty: &str, last: &str| {
        let zeros = format!("{ty} {}, ", if ty == "float" { "0.0" } else { "0" }).repeat(15);
        constant(&format!("[16 x {ty}] [{zeros}{ty} {last}]"))
    };
    let ending_in = |bits| ConstKind::Numbers([[0; 15].as_slice(), &[bits]].concat().into());
    for last in ["-1", "65535", "u0xFFFF", "-18446744073709551617"] {
        assert_eq!(table("i16", last), ending_in(0xFFFF), "{last}");
    }
    assert_eq!(table("i64", "-9223372036854775808"), ending_in(1 << 63));
    assert_eq!(table("i1", "true"), ending_in(1));
    assert_eq!(table("float", "-0.0"), ending_in(1 << 31));
    assert_eq!(table("i16", "0"), ConstKind::Zero);
    assert!(matches!(table("i16", "undef"), ConstKind::Aggregate(_)));
}

#[test]
fn integers() {
    assert_eq!(constant("i8 -1"), ConstKind::Int(255));
    assert_eq!(constant("i64 -9223372036854775808"), ConstKind::Int(1 << 63));
    assert_eq!(constant("i64 18446744073709551615"), ConstKind::Int(u64::MAX));
    assert_eq!(constant("i16 u0x0F"), ConstKind::Int(15));
    assert_eq!(constant("i16 s0x0E"), ConstKind::Int(0xfffe));
    let power = num_bigint::BigUint::from(7u8).pow(9000);
    assert_eq!(constant(&format!("i30000 {power}")), ConstKind::WideInt(power.clone().into()));
    assert_eq!(constant(&format!("i30000 u0x{power:X}")), ConstKind::WideInt(power.into()));
}

#[test]
fn floats() {
    for (text, bits) in [
        ("double -1.5e+0", [0xbff8 << 48, 0]),
        ("float 0.5", [0x3f00_0000, 0]),
        ("float 0x36A0000000000000", [1, 0]),
        ("float 0x7FF4000000000000", [0x7fa0_0000, 0]),
        ("half 1.0", [0x3c00, 0]),
        ("bfloat 0xR3F80", [0x3f80, 0]),
        ("x86_fp80 0xK3FFF8000000000000000", [1 << 63, 0x3fff]),
        ("fp128 0xL00000000000000013FFF000000000000", [1, 0x3fff << 48]),
        ("ppc_fp128 0xM3FF00000000000000000000000000002", [0x3ff << 52, 2]),
    ] {
        assert_eq!(constant(text), ConstKind::Float(bits), "{text}");
    }
    for text in [
        "float 1.0e-99",
        "half 1.0e9",
        "float 0xH3C00",
        "fp128 0x3FF0000000000000",
        "float 0x7FF8000000000001",
    ] {
        assert_eq!(codes(&format!("@g = global {text}")), [Code::TypeMismatch], "{text}");
    }
}

#[test]
fn nesting_has_a_limit() {
    let nest = |open: &str, core: &str, close: &str, depth: usize| {
        format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
    };
    for (start, open, core, close) in [
        ("@g = external global ", "[1 x ", "i8", "]"),
        ("@g = external global ", "{", "i8", "}"),
        ("@g = global ptr ", "getelementptr (i8, ptr ", "@g", ", i8 1)"),
        ("!0 = !{", "!{", "", "}"),
    ] {
        let end = if start.ends_with('{') { "}" } else { "" };
        let source = |depth| format!("{start}{}{end}", nest(open, core, close, depth));
        assert_eq!(codes(&source(MAX_NESTING)), [], "{open}");
        assert_eq!(codes(&source(MAX_NESTING + 1)), [Code::Limit], "{open}");
    }
}

#[test]
fn names_for_types_do_not_get_around_the_limits() {
    let chain = |count: usize, body: fn(usize) -> String| {
        let links = (0..count).map(|index| format!("%t{} = type {}\n", index + 1, body(index)));
        format!("%t0 = type i8\n{}", String::from_iter(links))
    };
    assert_eq!(codes(&chain(MAX_NESTING + 1, |n| format!("[1 x %t{n}]")))[0], Code::Limit);
    assert_eq!(codes(&chain(40, |n| format!("[1 x {{ %t{n}, %t{n} }}]")))[0], Code::Limit);
    assert_eq!(codes("@g = external global i8388609"), [Code::Limit]);

    let structs = chain(50_000, |n| format!("{{ i16, %t{n} }}")) + "@g = external global %t50000";
    let module = module(&structs);
    let layout = DataLayout::default().layout(&module.types, module.globals.items[0].value_type);
    assert_eq!(layout.unwrap().size(), 100_002);
}

#[test]
fn sizes_follow_the_layout() {
    for (text, ty, expected) in [
        ("", "i64", (8, 8, 4)),
        ("", "i36", (5, 8, 4)),
        ("i64:64", "i128", (16, 16, 8)),
        ("i128:128", "{ i8, i128 }", (32, 32, 16)),
        ("", "<{ i8, i32 }>", (5, 5, 1)),
        ("f80:32", "x86_fp80", (10, 12, 4)),
        ("", "<3 x i32>", (12, 16, 16)),
        ("", "<8 x i1>", (1, 1, 1)),
        ("p:32:32-p1:16:8", "{ ptr addrspace(1), [3 x ptr addrspace(2)] }", (16, 16, 4)),
        ("a:32", "{ i8 }", (1, 4, 4)),
    ] {
        let source = format!("target datalayout = \"{text}\" @g = external global {ty}");
        let module = module(&source);
        let ty = module.globals.items[0].value_type;
        let found = DataLayout::of(&module).layout(&module.types, ty).unwrap();
        assert_eq!((found.store_size(), found.size(), found.align.bytes()), expected, "{source}");
    }
    for text in ["e-", "x", "i8:16", "i32:24", "p:0:8", "p:32:32:32:64", "i32:64:32", "m:z"] {
        assert!(DataLayout::parse(text.as_bytes()).is_err(), "{text}");
    }
}

#[test]
fn other_formats_are_named() {
    for source in [
        &b"\x1f\x8b\x08\x00"[..],
        b"// A note.\nmodule {\n}",
        b"#loc = loc(unknown)",
        b"!t = !llvm.struct<(i8)>",
        b"/* A note. */\n#include <stdio.h>",
        b"int main() {}",
    ] {
        let problems = read(source, 1).1.problems;
        assert!(matches!(&problems[..], [only] if only.code == Code::WrongFormat), "{problems:?}");
    }
    assert_eq!(codes("module asm 1"), [Code::Syntax]);
}

#[test]
fn syntax_that_is_too_old_is_called_so() {
    for (source, release) in [
        ("define void @f(i32* %p) {\n  %v = load i32* %p\n  ret void\n}", "3.7"),
        ("@p = global i8* getelementptr inbounds ([2 x i8]* @s, i32 0, i32 0)", "3.7"),
        ("@a = alias i32* @g", "3.8"),
        ("!0 = metadata !{i32 1}", "3.6"),
        ("@g = linker_private global i8 0", "3.5"),
        ("define void @f() {\n  fence singlethread seq_cst\n  ret void\n}", "5"),
    ] {
        let problems = read(source.as_bytes(), 1).1.problems;
        let ending = format!("before LLVM {release}");
        assert!(matches!(&problems[..], [only] if only.message.ends_with(&ending)), "{problems:?}");
    }
}

#[test]
fn the_grammar_has_every_keyword() {
    let grammar = include_str!("../../../grammar/llvm.ebnf");
    let words = (AttrKind::ALL.iter().map(|word| word.ll().replace("(N)", "")))
        .chain(BinaryOp::ALL.iter().map(|word| word.ll().to_owned()))
        .chain(CastOp::ALL.iter().map(|word| word.ll().to_owned()))
        .chain(RmwOp::ALL.iter().map(|word| word.ll().to_owned()))
        .chain(Linkage::ALL.iter().map(|word| word.ll().to_owned()))
        .chain(Flags::all().words().map(str::to_owned))
        .chain(DiKind::ALL.iter().map(|kind| format!("!{}", kind.ll())))
        .chain(DiField::ALL.iter().map(|field| format!("{}:", field.ll())));
    for word in words {
        assert!(grammar.contains(&format!("\"{word}\"")), "`{word}` is not in the grammar");
    }
}

#[test]
fn the_old_inrange_becomes_a_range_of_bytes() {
    let indices = "i32 0, inrange i32 1, i32 1";
    let text = format!("ptr getelementptr ({{ [2 x ptr], [4 x ptr] }}, ptr @g, {indices})");
    assert!(matches!(constant(&text), ConstKind::Expr(gep) if gep.in_range == Some((-8, 24))));
}

#[test]
fn digits_end_at_any_other_byte() {
    for len in 0..=21 {
        for end in (0..=u8::MAX).filter(|byte| !byte.is_ascii_digit()) {
            let number = &"190817263544536271809"[..len];
            let text = [number.as_bytes(), &[end], b"12345678"].concat();
            let expected = number.parse().ok().map(|value| (&text[len..], value));
            assert_eq!(token::digits(&text), expected, "{number} before {end}");
        }
    }
}

#[test]
fn many_nodes_keep_their_places() {
    let nodes = (0..10_000).map(|n| format!("!{n} = !{{!{}, i32 {n}}}\n", (n + 4999) % 10_000));
    let source = String::from_iter(nodes);
    for stretches in [1, 2, 90] {
        let module = read(source.as_bytes(), stretches).0.unwrap();
        for (n, id) in module.metadata.ids().enumerate() {
            let &[next, number] = module.metadata.tuple(MdValue::Node(id)).unwrap() else {
                panic!()
            };
            assert_eq!(next, MdValue::Node(MdId::at((n as u32 + 4999) % 10_000)));
            assert_eq!(module.md_int(number), Some(n as i128));
        }
    }
}

#[test]
fn the_later_of_two_attachments_holds() {
    let module = module(
        "define void @f() { ret void, !a !0, !prof !0, !b !0, !a !1, !prof !1 } !0 = !{} !1 = !{}",
    );
    let values =
        module.globals.items[0].body().unwrap().attachments.iter().map(|found| found.value);
    assert!(values.eq([1, 1, 0].map(|index| MdValue::Node(MdId::at(index)))));
}

#[test]
fn casts_that_depend_on_byte_order_stay() {
    assert!(matches!(constant("ppc_fp128 bitcast (i128 1 to ppc_fp128)"), ConstKind::Expr(_)));
    assert_eq!(constant("fp128 bitcast (i128 1 to fp128)"), ConstKind::Float([1, 0]));
}
