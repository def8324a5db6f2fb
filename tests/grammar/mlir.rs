//! `grammar/mlir.ebnf` against the parser. Random sentences make no sense, but must be read through.

use ll2mlir::Input;

use crate::ebnf::{Generator, Grammar};

const GRAMMAR: &str = include_str!("../../grammar/mlir.ebnf");

const IN_FUNCTION: [&str; 2] = ["llvm.func @f() {", "}"];

/// Where to start, what to put around it to make a file, how deep to go, and how often.
const STARTS: &[(&str, [&str; 2], usize, usize)] = &[
    ("file", ["", ""], 4, 150),
    ("top_level_operation", ["", ""], 3, 400),
    ("region", ["llvm.func @f()", ""], 3, 100),
    ("operation", IN_FUNCTION, 4, 1200),
    ("arithmetic_op", IN_FUNCTION, 2, 600),
    ("signature", ["llvm.func @f", ""], 4, 100),
    ("memory_op", IN_FUNCTION, 2, 250),
    ("file_metadata", ["", ""], 4, 60),
    ("alias_definition", ["", ""], 4, 300),
    ("func_type", ["!t = !llvm.func", ""], 2, 30),
    ("place", ["#a = loc(\"file\"", ")"], 2, 30),
    ("struct_type", ["!t = !llvm.struct", ""], 3, 40),
    ("type", ["!t =", ""], 5, 200),
    ("attribute", ["#a =", ""], 4, 300),
    ("parameters", ["#a = #llvm.a", ""], 3, 200),
    ("location", ["#a = loc(", ")"], 4, 100),
];

const BLANKS: [&str; 5] = [" ", "\n", "\t", " // a \"comment} >\r\n", "\r\n  "];

/// The parser reads on past a fault of names or types, so it must get as far as a stray mark.
fn assert_is_read_through(text: &str) {
    let marked = format!("{text} ~");
    let error = ll2mlir::export(Input::new("drawn.mlir", &marked)).unwrap_err();
    let messages = Vec::from_iter(error.report().diagnostics.iter().map(|found| &found.message));
    assert!(messages.iter().any(|message| message.contains("`~`")), "{messages:?} in\n{text}");
}

#[test]
fn sentences_parse_in_any_layout() {
    let grammar = Grammar::read(GRAMMAR);
    let mut generator = Generator::new(&grammar);
    for &(rule, [before, after], depth, count) in STARTS {
        for _ in 0..count {
            let tokens = generator.sentence(rule, depth);
            assert_is_read_through(&format!("{before} {} {after}", tokens.join(" ")));
            let spaced =
                tokens.iter().flat_map(|token| [token, BLANKS[generator.below(BLANKS.len())]]);
            assert_is_read_through(&format!("{before} {}{after}", String::from_iter(spaced)));
        }
    }
    assert_eq!(generator.unexhausted(), [""; 0], "these rules are not tried in full");
}

#[test]
fn parsers_name_rules_that_exist() {
    assert!(Grammar::read(GRAMMAR).check_comments("src/mlir/parse") > 40);
}
