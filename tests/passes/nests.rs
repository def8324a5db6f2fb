//! Random nests of counted loops, whose blocks branch anywhere within their own loop.
//!
//! Values pass through stack slots, so promote them first. A backward branch spends fuel.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;

#[derive(Clone, Debug)]
pub struct Block {
    /// The variable that it changes, and the one that it reads.
    variables: (u8, u8),
    /// How far ahead each of its branches leads. One of zero or less may close a cycle.
    jumps: Vec<i8>,
    inner: Option<Nest>,
}

#[derive(Clone, Debug)]
pub struct Nest {
    tests_first: bool,
    descends: bool,
    blocks: Vec<Block>,
}

fn nest(inner: impl Strategy<Value = Option<Nest>>) -> impl Strategy<Value = Nest> {
    let jump = prop_oneof![24 => 1..5i8, 1 => -3..1i8];
    let block = ((0..3u8, 0..3u8), vec(jump, 1..4), inner);
    let block = block.prop_map(|(variables, jumps, inner)| Block { variables, jumps, inner });
    (any::<bool>(), any::<bool>(), vec(block, 1..9))
        .prop_map(|(tests_first, descends, blocks)| Nest { tests_first, descends, blocks })
}

pub fn program() -> impl Strategy<Value = Vec<Nest>> {
    let sometimes = |nest: BoxedStrategy<Nest>| proptest::option::weighted(0.2, nest);
    let middle = nest(sometimes(nest(Just(None)).boxed()));
    vec(nest(sometimes(middle.boxed())), 12)
}

#[derive(Default)]
struct Writer {
    slots: String,
    code: String,
    count: usize,
}

impl Writer {
    fn fresh(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    /// Continues the open block, and leaves one open behind the loop.
    fn nest(&mut self, nest: &Nest) {
        let n = self.fresh();
        let (start, step, more) = if nest.descends { (3, -1, "sgt") } else { (-3, 1, "slt") };
        let test = |at| {
            format!(
                "%t{n} = load i32, ptr %i{n}\n%m{n} = icmp {more} i32 %t{n}, %bound\n\
                 br i1 %m{n}, label %{at}, label %x{n}\n"
            )
        };
        let (first, last) = match nest.tests_first {
            true => (test(format!("b{n}.0")), format!("br label %h{n}\n")),
            false => (format!("br label %b{n}.0\n"), test(format!("h{n}"))),
        };
        let _ = writeln!(self.slots, "%i{n} = alloca i32");
        let _ = write!(self.code, "store i32 {start}, ptr %i{n}\nbr label %h{n}\nh{n}:\n{first}");
        for (at, block) in nest.blocks.iter().enumerate() {
            let _ = writeln!(self.code, "b{n}.{at}:");
            block.inner.iter().for_each(|inner| self.nest(inner));
            self.block(n, at, nest.blocks.len(), block);
        }
        let _ = write!(
            self.code,
            "b{n}.{}:\n%o{n} = load i32, ptr %i{n}\n%s{n} = add nsw i32 %o{n}, {step}\n\
             store i32 %s{n}, ptr %i{n}\n{last}x{n}:\n\
             %e{n} = load i32, ptr %i{n}\ncall i32 @mix(i32 %e{n})\n",
            nest.blocks.len()
        );
    }

    fn block(&mut self, nest: usize, at: usize, count: usize, block: &Block) {
        let (n, (changed, read)) = (self.fresh(), block.variables);
        let _ = write!(
            self.code,
            "%a{n} = load i32, ptr %v{read}\n%c{n} = load i32, ptr %i{nest}\n%d{n} = xor i32 %a{n}, %c{n}\n\
             %r{n} = call i32 @mix(i32 %d{n})\nstore i32 %r{n}, ptr %v{changed}\n%k{n} = call i32 @choose()\n"
        );
        let label = |jump: i8| {
            format!("label %b{nest}.{}", at.saturating_add_signed(jump.into()).min(count))
        };
        let (onward, others) = (label(block.jumps[0].max(1)), &block.jumps[1..]);
        let _ = match *others {
            [] => writeln!(self.code, "br {onward}"),
            [other] => writeln!(
                self.code,
                "%q{n} = trunc i32 %k{n} to i1\nbr i1 %q{n}, {}, {onward}",
                label(other)
            ),
            _ => {
                let cases = (1..4)
                    .zip(others.iter().cycle())
                    .map(|(case, &to)| format!("i32 {case}, {} ", label(to)));
                writeln!(self.code, "switch i32 %k{n}, {onward} [{}]", cases.collect::<String>())
            }
        };
    }
}

const PRELUDE: &str = r#"
@hash = global i32 1
@fuel = global i32 0
@format = constant [4 x i8] c"%x\0A\00"
declare i32 @printf(ptr, ...)
define i32 @mix(i32 %value) {
  %old = load i32, ptr @hash
  %sum = add i32 %old, %value
  %spread = mul i32 %sum, 1664525
  %new = add i32 %spread, 1013904223
  store i32 %new, ptr @hash
  ret i32 %new
}
; From 0 to 3, and 0 once the fuel is spent.
define i32 @choose() {
  %fuel = load i32, ptr @fuel
  %less = sub i32 %fuel, 1
  store i32 %less, ptr @fuel
  %hash = load i32, ptr @hash
  %choice = lshr i32 %hash, 30
  %has_fuel = icmp sgt i32 %fuel, 0
  %result = select i1 %has_fuel, i32 %choice, i32 0
  ret i32 %result
}
"#;

pub fn text(nests: &[Nest]) -> String {
    let (mut text, mut calls) = (PRELUDE.to_owned(), String::new());
    for (number, nest) in nests.iter().enumerate() {
        let mut writer = Writer::default();
        writer.nest(nest);
        let each =
            |line: &str| ["0", "1", "2"].map(|variable| line.replace('#', variable)).concat();
        let _ = write!(
            text,
            "define void @f{number}(i32 %bound) {{\n{}{}store i32 900, ptr @fuel\n{}{}ret void\n}}\n",
            writer.slots,
            each("%v# = alloca i32\nstore i32 #, ptr %v#\n"),
            writer.code,
            each("%w# = load i32, ptr %v#\n%z# = call i32 @mix(i32 %w#)\n"),
        );
        for bound in [-4, 0, 4] {
            let _ = write!(
                calls,
                "call void @f{number}(i32 {bound})\n%h{number}.{bound} = load i32, ptr @hash\n\
                 call i32 (ptr, ...) @printf(ptr @format, i32 %h{number}.{bound})\n"
            );
        }
    }
    text + "define i32 @main() {\n" + &calls + "ret i32 0\n}\n"
}
