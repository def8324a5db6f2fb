//! Random programs that give every pass work. They end, and print what they have computed.
//!
//! Values pass between blocks through stack slots, as a front end writes them. Any block may branch
//! to any other, so loops are often irreducible; a backward branch spends fuel.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;

/// Each is the type and the name of a pointer that the entry block makes.
const PLACES: &[(&str, &str)] = &[
    ("i32", "%a"),
    ("i32", "%b"),
    ("i32", "%c"),
    ("i32", "%s"),
    ("i32", "%s.4"),
    ("i64", "%s"),
    ("i64", "%s.8"),
    ("i16", "%t.2"),
    ("i64", "%t"),
    ("i32", "@cell"),
];

const ENTRY: &str = "entry:
  %a = alloca i32
  %b = alloca i32
  %c = alloca i32
  %s = alloca { i32, i32, i64 }
  %t = alloca [4 x i32]
  %u = alloca [4 x i32]
  %s.4 = getelementptr { i32, i32, i64 }, ptr %s, i32 0, i32 1
  %s.8 = getelementptr i8, ptr %s.4, i64 4
  %t.2 = getelementptr i16, ptr %t, i64 1
    #dbg_declare(ptr %a, INT, !DIExpression(), HERE)
    #dbg_declare(ptr %s, WIDE, !DIExpression(), HERE)
  store i32 %x, ptr %a
  store i32 0, ptr %b
  store i32 1, ptr %c
  store i32 40, ptr @fuel
  store { i32, i32, i64 } { i32 2, i32 0, i64 -3 }, ptr %s
  call void @llvm.memset.p0.i64(ptr %t, i8 0, i64 16, i1 false)
  call void @llvm.memset.p0.i64(ptr %u, i8 5, i64 16, i1 false)
  br label %b0
";

const PRELUDE: &str = r#"
@cell = global i32 0
@fuel = global i32 0
@hash = global i32 0
@format = constant [4 x i8] c"%x\0A\00"
declare i32 @printf(ptr, ...)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define void @mix(i32 %value) {
  %old = load i32, ptr @hash
  %spread = mul i32 %old, 31
  %new = add i32 %spread, %value
  store i32 %new, ptr @hash
  ret void
}
define internal i32 @read(ptr %dead, ptr %p) {
  %value = load i32, ptr %p
  ret i32 %value
}
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "random.c", directory: "/")
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DICompositeType(tag: DW_TAG_structure_type, name: "wide", size: 128)
"#;

#[derive(Clone, Debug)]
enum Statement {
    Load(usize),
    Store(usize),
    StoreConstant(usize, u8),
    Compute(&'static str, u8),
    Copy(&'static str, &'static str, u8),
    Fill(&'static str, u8),
    Call,
    Observe,
    /// Names the first value of a block, which need not dominate the record.
    RecordOfBlock(usize),
    RecordOfPlace(usize),
}

#[derive(Clone, Debug)]
struct Block {
    /// The place whose value the block starts with.
    first: usize,
    statements: Vec<Statement>,
    /// How many blocks ahead each successor lies; a negative distance leads back.
    exits: Vec<isize>,
    compared: u8,
}

/// The functions of a module.
#[derive(Clone, Debug)]
pub struct Program(Vec<Vec<Block>>);

fn statement() -> impl Strategy<Value = Statement> {
    use proptest::sample::select;
    let (place, aggregate) = (|| 0..PLACES.len(), || select(&["%s", "%t", "%u"][..]));
    prop_oneof![
        2 => place().prop_map(Statement::Load),
        3 => place().prop_map(Statement::Store),
        6 => (0..3usize, 0..3u8).prop_map(|(place, value)| Statement::StoreConstant(place, value)),
        3 => (select(&["add", "sub", "xor", "and", "mul", "udiv"][..]), 1..4u8)
            .prop_map(|(op, value)| Statement::Compute(op, value)),
        1 => (aggregate(), aggregate(), 0..=16u8).prop_map(|(to, from, len)| Statement::Copy(to, from, len)),
        1 => (aggregate(), 0..=16u8).prop_map(|(to, len)| Statement::Fill(to, len)),
        1 => Just(Statement::Call),
        2 => Just(Statement::Observe),
        2 => (0..12usize).prop_map(Statement::RecordOfBlock),
        1 => place().prop_map(Statement::RecordOfPlace),
    ]
}

pub fn program() -> impl Strategy<Value = Program> {
    let distance = prop_oneof![9 => 1..4isize, 1 => -4..1isize];
    let first = prop_oneof![3 => 0..3usize, 1 => 0..PLACES.len()];
    let block = (first, vec(statement(), 0..4), vec(distance, 1..4), 0..3u8).prop_map(
        |(first, statements, exits, compared)| Block { first, statements, exits, compared },
    );
    vec(vec(block, 1..12), 1..40).prop_map(Program)
}

impl Program {
    /// The module, with debug info. Each record is on a line of its own.
    pub fn text(&self) -> String {
        let mut module = PRELUDE.to_owned();
        let mut main = String::new();
        for (index, blocks) in self.0.iter().enumerate() {
            let [scope, int, wide, here] =
                [0, 1, 2, 3].map(|node| format!("!{}", 10 + 4 * index + node));
            let mut writer = Writer { text: ENTRY.to_owned(), values: 0, last: String::new() };
            for (number, block) in blocks.iter().enumerate() {
                writer.block(number, block, blocks.len());
            }
            writer.exit(blocks.len());
            let body =
                writer.text.replace("INT", &int).replace("WIDE", &wide).replace("HERE", &here);
            let _ = write!(
                module,
                "define void @f{index}(i32 %x) !dbg {scope} {{\n{body}}}
{scope} = distinct !DISubprogram(name: \"f\", file: !2, spFlags: DISPFlagDefinition, unit: !1)
{int} = !DILocalVariable(name: \"int\", scope: {scope}, type: !3)
{wide} = !DILocalVariable(name: \"wide\", scope: {scope}, type: !4)
{here} = !DILocation(line: 1, scope: {scope})\n"
            );
            main.extend((0..3).map(|x| format!("  call void @f{index}(i32 {x})\n")));
        }
        format!("{module}define i32 @main() {{\n{main}  ret i32 0\n}}\n")
    }
}

struct Writer {
    text: String,
    values: usize,
    /// The `i32` that the next statement works on.
    last: String,
}

impl Writer {
    fn line(&mut self, line: String) {
        let _ = writeln!(self.text, "  {line}");
    }

    fn value(&mut self, instruction: String) -> String {
        self.values += 1;
        self.line(format!("%v{} = {instruction}", self.values));
        format!("%v{}", self.values)
    }

    fn load(&mut self, place: usize) -> String {
        let (ty, pointer) = PLACES[place];
        let value = self.value(format!("load {ty}, ptr {pointer}"));
        match ty {
            "i16" => self.value(format!("zext i16 {value} to i32")),
            "i64" => {
                let folded = self.value(format!("urem i64 {value}, 1000003"));
                self.value(format!("trunc i64 {folded} to i32"))
            }
            _ => value,
        }
    }

    fn store(&mut self, place: usize, value: String) {
        let (ty, pointer) = PLACES[place];
        let value = match ty {
            "i16" => self.value(format!("trunc i32 {value} to i16")),
            "i64" => self.value(format!("sext i32 {value} to i64")),
            _ => value,
        };
        self.line(format!("store {ty} {value}, ptr {pointer}"));
    }

    fn statement(&mut self, statement: &Statement, count: usize) {
        let last = self.last.clone();
        match *statement {
            Statement::Load(place) => self.last = self.load(place),
            Statement::Store(place) => self.store(place, last),
            Statement::StoreConstant(place, value) => self.store(place, value.to_string()),
            Statement::Compute(op, value) => {
                self.last = self.value(format!("{op} i32 {last}, {value}"))
            }
            Statement::Copy(to, from, len) => self.line(format!(
                "call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {from}, i64 {len}, i1 false)"
            )),
            Statement::Fill(to, len) => {
                self.line(format!(
                    "call void @llvm.memset.p0.i64(ptr {to}, i8 {len}, i64 {len}, i1 false)"
                ));
            }
            Statement::Call => self.last = self.value("call i32 @read(ptr null, ptr %c)".into()),
            Statement::Observe => self.line(format!("call void @mix(i32 {last})")),
            Statement::RecordOfBlock(block) => {
                self.line(format!(
                    "  #dbg_value(i32 %first{}, INT, !DIExpression(), HERE)",
                    block % count
                ));
            }
            Statement::RecordOfPlace(place) => {
                self.line(format!(
                    "  #dbg_value(ptr {}, INT, !DIExpression(), HERE)",
                    PLACES[place].1
                ));
            }
        }
    }

    fn block(&mut self, number: usize, block: &Block, count: usize) {
        let _ = writeln!(self.text, "b{number}:");
        let first = self.load(block.first);
        self.last = format!("%first{number}");
        self.line(format!("{} = or i32 {first}, 0", self.last));
        block.statements.iter().for_each(|statement| self.statement(statement, count));

        let mut backward = Vec::new();
        let mut label = |(exit, &distance): (usize, &isize)| {
            let target = number.saturating_add_signed(distance).min(count);
            if distance > 0 {
                return format!("label %b{target}");
            }
            backward.push((exit, target));
            format!("label %back{number}.{exit}")
        };
        let labels: Vec<_> = block.exits.iter().enumerate().map(&mut label).collect();
        let (last, compared) = (self.last.clone(), block.compared);
        let branch = match &labels[..] {
            [yes, no] => format!(
                "br i1 {}, {yes}, {no}",
                self.value(format!("icmp eq i32 {last}, {compared}"))
            ),
            [other, zero, one] => {
                format!("switch i32 {last}, {other} [ i32 0, {zero} i32 1, {one} ]")
            }
            _ => format!("br {}", labels[0]),
        };
        self.line(branch);
        for (exit, target) in backward {
            let _ = writeln!(self.text, "back{number}.{exit}:");
            let fuel = self.value("atomicrmw sub ptr @fuel, i32 1 monotonic".into());
            let has_fuel = self.value(format!("icmp sgt i32 {fuel}, 0"));
            self.line(format!("br i1 {has_fuel}, label %b{target}, label %b{count}"));
        }
    }

    /// The last block prints all that the function has done.
    fn exit(&mut self, number: usize) {
        let _ = writeln!(self.text, "b{number}:");
        for place in 0..PLACES.len() {
            let value = self.load(place);
            self.line(format!("call void @mix(i32 {value})"));
        }
        let hash = self.value("load i32, ptr @hash".into());
        self.value(format!("call i32 (ptr, ...) @printf(ptr @format, i32 {hash})"));
        self.line("ret void".into());
    }
}
