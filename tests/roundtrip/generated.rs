//! Valid modules that are dense in what the dialect cannot hold, from a list of random choices.

use std::fmt::Write;

const FUNCTIONS: usize = 3;
const NODES: usize = 6;

const PRELUDE: &str = r#"source_filename = "generated.c"
%0 = type { i32, ptr }
declare i32 @personality(...)
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @outside(ptr, i32)
!llvm.dbg.cu = !{!20}
!llvm.module.flags = !{!22}
!20 = distinct !DICompileUnit(language: DW_LANG_C11, file: !21, emissionKind: FullDebug)
!21 = !DIFile(filename: "generated.c", directory: "/")
!22 = !{i32 2, !"Debug Info Version", i32 3}
!23 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!24 = !DIDerivedType(tag: DW_TAG_typedef, name: "word", file: !21, line: 1, baseType: !23)
!25 = !DIDerivedType(tag: DW_TAG_typedef, name: "word", file: !21, line: 2, baseType: !23)
!26 = !DISubroutineType(types: !{!24, !25})
"#;

struct Generator<'c> {
    choices: std::slice::Iter<'c, u16>,
    text: String,
    /// The nodes that the function in hand needs, which go after it.
    nodes: String,
    function: usize,
}

pub fn module(choices: &[u16]) -> String {
    let mut generator = Generator {
        choices: choices.iter(),
        text: PRELUDE.into(),
        nodes: String::new(),
        function: 0,
    };
    (0..NODES).for_each(|number| generator.node(number));
    (0..3).for_each(|number| generator.variable(number));
    (0..FUNCTIONS).for_each(|number| generator.function(number));
    generator.text + &generator.nodes
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.choices.next().map_or(0, |&choice| usize::from(choice) % bound)
    }

    fn pick<'w>(&mut self, words: &[&'w str]) -> &'w str {
        words[self.below(words.len())]
    }

    fn line(&mut self, line: String) {
        let _ = writeln!(self.text, "{line}");
    }

    /// Only a distinct node looks ahead, so that every cycle has one.
    fn node(&mut self, number: usize) {
        let is_distinct = self.below(2) == 1;
        let operand =
            |this: &mut Self| match (this.below(2), if is_distinct { NODES } else { number }) {
                (1, bound @ 1..) => format!("!{}", this.below(bound)),
                _ => this
                    .pick(&[
                        "null",
                        "!\"a\\22\\00\"",
                        "i64 -1",
                        "ptr @f1",
                        "half 1.0",
                        "<2 x i8> poison",
                    ])
                    .into(),
            };
        let operands = Vec::from_iter((0..self.below(4)).map(|_| operand(self))).join(", ");
        self.line(format!(
            "!{number} = {}!{{{operands}}}",
            if is_distinct { "distinct " } else { "" }
        ));
    }

    fn attachment(&mut self) -> String {
        if self.below(3) == 1 {
            format!(", !own.{} !{}", self.below(2), self.below(NODES))
        } else {
            String::new()
        }
    }

    fn variable(&mut self, number: usize) {
        let marks = self.pick(&[
            "",
            "internal",
            "dllexport",
            "thread_local(localexec)",
            "private unnamed_addr",
        ]);
        let value = self.pick(&[
            "i32 7",
            "%0 { i32 1, ptr @f0 }",
            "ptr ptrauth (ptr @f2, i32 0)",
            "ptr getelementptr inrange(0, 8) (i8, ptr @outside, i64 4)",
            "fp128 0xL00000000000000013FFF000000000000",
            "<2 x ptr> splat (ptr @f0)",
        ]);
        let (rest, attachment) =
            (self.pick(&["", ", partition \"p\"", ", no_sanitize_address"]), self.attachment());
        self.line(format!("@{number} = {marks} global {value}{rest}{attachment}"));
    }

    fn location(&mut self) -> String {
        let (line, scope) = (1 + self.below(2), 100 + 10 * self.function + self.below(3));
        let more = self.pick(&["", "", ", atomGroup: 1, atomRank: 1", ", isImplicitCode: true"]);
        format!("!DILocation(line: {line}, scope: !{scope}{more})")
    }

    /// Its subprogram, two equal blocks, and two variables that only their types' lines tell apart.
    fn describe_function(&mut self) {
        let first = 100 + 10 * self.function;
        let _ = writeln!(
            self.nodes,
            "!{first} = distinct !DISubprogram(name: \"f\", file: !21, type: !26, flags: DIFlagPrototyped, \
             spFlags: DISPFlagDefinition, unit: !20, keyInstructions: true)"
        );
        for (block, variable, ty) in [(first + 1, first + 3, 24), (first + 2, first + 4, 25)] {
            let _ = writeln!(
                self.nodes,
                "!{block} = distinct !DILexicalBlock(scope: !{first}, file: !21)"
            );
            let _ = writeln!(
                self.nodes,
                "!{variable} = !DILocalVariable(name: \"v\", scope: !{first}, type: !{ty})"
            );
        }
    }

    /// Block `n` defines `%phi.n` unless it is the entry, and `%v.n.0` to `%v.n.2`.
    fn function(&mut self, number: usize) {
        self.function = number;
        self.describe_function();
        let count = 2 + self.below(4);
        let exit = |this: &mut Self| {
            let kind = this.pick(&["ret", "br", "cond", "cond", "switch", "callbr", "invoke"]);
            let edges = match kind {
                "ret" => 0,
                "br" | "invoke" => 1,
                "switch" => 3,
                _ => 2,
            };
            (kind, Vec::from_iter((0..edges).map(|_| 1 + this.below(count - 1))))
        };
        let exits = Vec::from_iter((0..count).map(|_| exit(self)));
        let unwinds = exits.iter().any(|exit| exit.0 == "invoke");
        let (linkage, attributes) =
            (self.pick(&["", "internal"]), self.pick(&["", "captures(address)", "writable"]));
        let rest = self.pick(&["", "", "prefix i32 1", "nounwind \"key\"=\"value\""]);
        let personality = if unwinds { "personality ptr @personality" } else { "" };
        let subprogram = 100 + 10 * number;
        self.line(format!(
            "define {linkage} i32 @f{number}(ptr {attributes} %p, i32 %n) {rest} {personality} !dbg !{subprogram} {{"
        ));
        for (block, (kind, targets)) in exits.iter().enumerate() {
            self.line(format!("b{block}:"));
            if block > 0 {
                self.phi(block, &exits);
            }
            (0..3).for_each(|index| self.instruction(block, index, count));
            self.terminator(block, kind, targets);
        }
        if unwinds {
            self.line("pad:".into());
            let pad = self.pick(&[
                "  %e = landingpad i32 cleanup\n  resume i32 %e",
                "  %e = cleanuppad within none []\n  cleanupret from %e unwind to caller",
            ]);
            self.line(pad.into());
        }
        self.line("}".into());
    }

    fn phi(&mut self, block: usize, exits: &[(&str, Vec<usize>)]) {
        let mut inputs = Vec::new();
        for (from, (kind, targets)) in exits.iter().enumerate() {
            let value = match self.below(3) {
                0 => "5".into(),
                1 if matches!(*kind, "invoke" | "callbr") => format!("%exit.{from}"),
                _ => format!("%v.{from}.2"),
            };
            for _ in targets.iter().filter(|&&to| to == block) {
                let at = self.below(inputs.len() + 1);
                inputs.insert(at, format!("[ {value}, %b{from} ]"));
            }
        }
        match (inputs.join(", "), self.attachment()) {
            (inputs, _) if inputs.is_empty() => {
                self.line(format!("  %phi.{block} = freeze i32 %n"))
            }
            (inputs, attachment) => {
                self.line(format!("  %phi.{block} = phi i32 {inputs}{attachment}"))
            }
        }
    }

    fn operand(&mut self, block: usize, index: usize) -> String {
        match self.below(5) {
            1 if block > 0 => format!("%phi.{block}"),
            2 | 3 if index > 0 => format!("%v.{block}.{}", self.below(index)),
            4 => self.pick(&["3", "poison", "ptrtoint (ptr @f0 to i32)"]).into(),
            _ => "%n".into(),
        }
    }

    fn instruction(&mut self, block: usize, index: usize, blocks: usize) {
        if self.below(2) == 1 {
            // A record may name any value of its function.
            let value = format!("i32 %v.{}.{}", self.below(blocks), self.below(3));
            let (variable, location) = (103 + 10 * self.function + self.below(2), self.location());
            let (value, expression) = match self.below(3) {
                1 => (
                    format!("!DIArgList({value}, i32 %n)"),
                    "DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus",
                ),
                _ => (value, ""),
            };
            self.line(format!(
                "    #dbg_value({value}, !{variable}, !DIExpression({expression}), {location})"
            ));
        }
        let (a, b, name) =
            (self.operand(block, index), self.operand(block, index), format!("%v.{block}.{index}"));
        let text = match self.below(6) {
            0 => format!(
                "{} i32 {a}, {b}",
                self.pick(&["add", "add nsw", "or disjoint", "lshr exact"])
            ),
            1 => {
                self.line(format!("  {name}.is = icmp samesign ult i32 {a}, {b}"));
                format!("zext nneg i1 {name}.is to i32")
            }
            2 => format!(
                "load i32, ptr %p{}",
                self.pick(&["", ", !range !{i32 0, i32 9}", ", !noundef !{}"])
            ),
            3 => format!(
                "{} call i32 @llvm.smax.i32(i32 noundef {a}, i32 {b})",
                self.pick(&["", "tail"])
            ),
            4 => format!("call i32 @f{}(ptr %p, i32 {a})", self.below(FUNCTIONS)),
            _ => {
                let (own, whole) = (
                    self.pick(&["", "swiftself", "dead_on_unwind"]),
                    self.pick(&["", "cold", "nobuiltin"]),
                );
                format!("call i32 @outside(ptr {own} %p, i32 {a}) {whole}")
            }
        };
        let (attachment, location) = (self.attachment(), self.location());
        self.line(format!("  {name} = {text}{attachment}, !dbg {location}"));
    }

    fn terminator(&mut self, block: usize, kind: &str, targets: &[usize]) {
        let (value, to) =
            (self.operand(block, 3), |edge: usize| format!("label %b{}", targets[edge]));
        let text = match kind {
            "ret" => format!("ret i32 {value}"),
            "br" => format!("br {}", to(0)),
            "cond" => format!(
                "%if.{block} = trunc i32 {value} to i1\n  br i1 %if.{block}, {}, {}",
                to(0),
                to(1)
            ),
            "switch" => {
                format!("switch i32 {value}, {} [ i32 1, {} i32 2, {} ]", to(0), to(1), to(2))
            }
            "callbr" => {
                format!("%exit.{block} = callbr i32 asm \"\", \"=r,!i\"() to {} [{}]", to(0), to(1))
            }
            _ => format!(
                "%exit.{block} = invoke i32 @outside(ptr %p, i32 {value}) to {} unwind label %pad",
                to(0)
            ),
        };
        let (attachment, location) = (self.attachment(), self.location());
        self.line(format!("  {text}{attachment}, !dbg {location}"));
    }
}
