//! `grammar/llvm.ebnf` against the parser. Random sentences make no sense, but must be in order.

use ll2mlir::{Input, Options, Severity};

use crate::ebnf::{Generator, Grammar};

const GRAMMAR: &str = include_str!("../../grammar/llvm.ebnf");

/// Where to start, what to put around it to make a module, how deep to go, and how often.
const STARTS: &[(&str, [&str; 2], usize, usize)] = &[
    ("module", ["", ""], 5, 150),
    ("entity", ["", ""], 4, 200),
    ("block", ["define void @f() {", "}"], 4, 150),
    ("operation", ["define void @f() {", "ret void }"], 3, 400),
    ("atomicrmw", ["define void @f() {", "ret void }"], 2, 30),
    ("call_site", ["define void @f() { call void", "ret void }"], 4, 100),
    ("debug_call", ["define void @f() {", "ret void }"], 2, 30),
    ("expression", ["@g = global ptr", ""], 2, 200),
    ("calling_convention", ["declare", "void @f()"], 2, 70),
    ("subprogram_field", ["!0 = !DISubprogram(", ")"], 3, 60),
    ("compile_unit_field", ["!0 = !DICompileUnit(", ")"], 3, 200),
    ("composite_type_field", ["!0 = !DICompositeType(", ")"], 3, 200),
    ("fixed_point_type_field", ["!0 = !DIFixedPointType(", ")"], 3, 60),
    ("type", ["@g = external global", ""], 4, 100),
    ("constant", ["@g = global ptr", ""], 4, 150),
    ("aggregate", ["@g = global ptr", ""], 3, 40),
    ("function_header", ["declare", ""], 3, 150),
    ("attribute", ["declare void @f(ptr", ")"], 4, 1200),
    ("new_node", ["!0 =", ""], 4, 100),
    ("debug_node", ["!0 =", ""], 3, 600),
];

const BLANKS: [&str; 6] = [" ", "\n", "\t", " ; a \"comment\r\n", "/* ; \n */", "\r\n  "];

/// The code and message of each error in `text`.
fn errors(text: &str) -> Vec<(String, String)> {
    let Err(error) = ll2mlir::translate(Input::new("drawn.ll", text), &Options::default()) else {
        return Vec::new();
    };
    let errors =
        error.report().diagnostics.iter().filter(|found| found.severity == Severity::Error);
    errors.map(|found| (found.code.to_string(), found.message.clone())).collect()
}

#[test]
fn sentences_parse_in_any_layout() {
    let grammar = Grammar::read(GRAMMAR);
    let mut generator = Generator::new(&grammar);
    for (round, &(rule, [before, after], depth, count)) in
        STARTS.iter().cycle().take(5 * STARTS.len()).enumerate()
    {
        // Chance may leave an alternative untried after one pass.
        if round >= STARTS.len() && generator.unexhausted().is_empty() {
            break;
        }
        for _ in 0..count {
            let tokens = generator.sentence(rule, depth);
            let plain = format!("{before} {} {after}", tokens.join(" "));
            let found = errors(&plain);
            let misread = found.iter().find(|(code, _)| code == "syntax" || code == "wrong-format");
            assert_eq!(misread, None, "in\n{plain}");

            let spaced =
                tokens.iter().flat_map(|token| [token, BLANKS[generator.below(BLANKS.len())]]);
            let spaced = format!("{before} {}{after}", String::from_iter(spaced));
            assert_eq!(errors(&spaced), found, "in\n{spaced}");
        }
    }
    assert_eq!(generator.unexhausted(), [""; 0], "these rules are not tried in full");
}

#[test]
fn parsers_name_rules_that_exist() {
    assert!(Grammar::read(GRAMMAR).check_comments("src/llvm/parse") > 50);
}
