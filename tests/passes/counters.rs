//! Every kind of loop over an `i8` counter, run from and to the numbers at which it might wrap.
//!
//! What each run must print is worked out here, and a run that LLVM leaves undefined is left out.

use std::fmt::Write;

const NUMBERS: [u8; 11] = [0, 1, 2, 6, 125, 126, 127, 128, 129, 254, 255];
/// After so many trips a loud loop is left by `longjmp`, perhaps before it would overflow.
const PATIENCE: [u32; 2] = [2, 600];

#[derive(Clone, Copy, PartialEq)]
enum Test {
    First,
    OnNext,
    OnCurrent,
}

#[derive(Clone, Copy)]
struct Kind {
    test: Test,
    predicate: &'static str,
    step: i8,
    flag: &'static str,
    /// Must hold between start and bound for the loop to be entered.
    guard: Option<&'static str>,
    is_loud: bool,
}

fn holds(predicate: &str, a: u8, b: u8) -> bool {
    let order = if predicate.starts_with('s') { (a as i8).cmp(&(b as i8)) } else { a.cmp(&b) };
    match &predicate[predicate.len() - 2..] {
        "lt" => order.is_lt(),
        "le" => order.is_le(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        _ => order.is_ne(),
    }
}

fn kinds() -> Vec<Kind> {
    let mut kinds = Vec::new();
    for step in [1, 2, -1, -3] {
        let [signed, unsigned] = if step > 0 {
            [["slt", "sle"], ["ult", "ule"]]
        } else {
            [["sgt", "sge"], ["ugt", "uge"]]
        };
        for predicate in signed.into_iter().chain(unsigned).chain(["ne"]) {
            let strict = if predicate.starts_with('s') { signed[0] } else { unsigned[0] };
            for guard in [None, Some(strict), Some("ne")] {
                for test in [Test::First, Test::OnNext, Test::OnCurrent] {
                    for (flag, is_loud) in
                        [("", false), ("nsw", false), ("nuw", false), ("nsw", true), ("nuw", true)]
                    {
                        kinds.push(Kind { test, predicate, step, flag, guard, is_loud });
                    }
                }
            }
        }
    }
    kinds
}

impl Kind {
    fn function(&self, number: usize) -> String {
        let Self { predicate, step, flag, .. } = *self;
        let enter = match self.guard {
            Some(guard) => {
                format!("%go = icmp {guard} i8 %from, %to\nbr i1 %go, label %head, label %out")
            }
            None => "br label %head".into(),
        };
        let call = if self.is_loud { "loud" } else { "quiet" };
        let operation = if step > 0 { "add" } else { "sub" };
        let trip =
            format!("call void @{call}(i8 %i)\n%next = {operation} {flag} i8 %i, {}", step.abs());
        let test = |value, more| {
            format!(
                "%more = icmp {predicate} i8 {value}, %to\nbr i1 %more, label %{more}, label %done"
            )
        };
        let (latch, rest) = match self.test {
            Test::First => {
                ("body", format!("{}\nbody:\n{trip}\nbr label %head", test("%i", "body")))
            }
            Test::OnNext => ("head", format!("{trip}\n{}", test("%next", "head"))),
            Test::OnCurrent => ("head", format!("{trip}\n{}", test("%i", "head"))),
        };
        format!(
            "define void @f{number}(i8 %from, i8 %to) {{\nentry:\n{enter}\n\
             head:\n%i = phi i8 [%from, %entry], [%next, %{latch}]\n{rest}\n\
             done:\ncall void @quiet(i8 %i)\nbr label %out\nout:\nret void\n}}\n"
        )
    }

    /// The hash of the counts that a run sees; `None` if it is undefined or endless.
    fn run(&self, from: u8, to: u8, patience: u32) -> Option<u32> {
        let mix = |hash: u32, count: u8| hash.wrapping_mul(31).wrapping_add(u32::from(count) + 1);
        let (mut hash, mut count) = (0, from);
        if self.guard.is_some_and(|guard| !holds(guard, from, to)) {
            return Some(hash);
        }
        for trip in 1..=600 {
            if self.test == Test::First && !holds(self.predicate, count, to) {
                return Some(mix(hash, count));
            }
            hash = mix(hash, count);
            if self.is_loud && trip == patience {
                return Some(hash);
            }
            let next = match self.flag {
                "nsw" => (count as i8).checked_add(self.step).map(|next| next as u8),
                "nuw" => count.checked_add_signed(self.step),
                _ => Some(count.wrapping_add_signed(self.step)),
            };
            let tested = if self.test == Test::OnNext { next? } else { count };
            if self.test != Test::First && !holds(self.predicate, tested, to) {
                return Some(mix(hash, count));
            }
            count = next?;
        }
        None
    }
}

/// Runs each row of `@runs`, and prints those whose hash is not the right one.
const DRIVER: &str = r#"
@hash = global i32 0
@patience = global i32 0
@place = global [64 x i64] zeroinitializer
@format = constant [24 x i8] c"f%d from %d to %d (%d)\0A\00"
declare i32 @printf(ptr, ...)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
define void @quiet(i8 %count) willreturn nounwind {
  %old = load i32, ptr @hash
  %spread = mul i32 %old, 31
  %wide = zext i8 %count to i32
  %sum = add i32 %spread, %wide
  %new = add i32 %sum, 1
  store i32 %new, ptr @hash
  ret void
}
define void @loud(i8 %count) {
  call void @quiet(i8 %count)
  %old = load i32, ptr @patience
  %new = sub i32 %old, 1
  store i32 %new, ptr @patience
  %is_over = icmp eq i32 %new, 0
  br i1 %is_over, label %leave, label %stay
leave:
  call void @_longjmp(ptr @place, i32 1)
  unreachable
stay:
  ret void
}
define void @run(ptr %function, i8 %from, i8 %to) {
  %jumped = call i32 @_setjmp(ptr @place)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %call, label %done
call:
  call void %function(i8 %from, i8 %to)
  br label %done
done:
  ret void
}
define i32 @main() {
entry:
  br label %next
next:
  %row = phi ptr [@runs, %entry], [%rest, %run], [%rest, %wrong]
  %fields = load <5 x i32>, ptr %row, align 4
  %rest = getelementptr i32, ptr %row, i64 5
  %number = extractelement <5 x i32> %fields, i32 0
  %is_end = icmp eq i32 %number, -1
  br i1 %is_end, label %done, label %run
run:
  %from = extractelement <5 x i32> %fields, i32 1
  %to = extractelement <5 x i32> %fields, i32 2
  %patience = extractelement <5 x i32> %fields, i32 3
  %right = extractelement <5 x i32> %fields, i32 4
  %entry.of = getelementptr ptr, ptr @functions, i32 %number
  %function = load ptr, ptr %entry.of
  %from.8 = trunc i32 %from to i8
  %to.8 = trunc i32 %to to i8
  store i32 0, ptr @hash
  store i32 %patience, ptr @patience
  call void @run(ptr %function, i8 %from.8, i8 %to.8)
  %hash = load i32, ptr @hash
  %is_right = icmp eq i32 %hash, %right
  br i1 %is_right, label %next, label %wrong
wrong:
  call i32 (ptr, ...) @printf(ptr @format, i32 %number, i32 %from, i32 %to, i32 %patience)
  br label %next
done:
  ret i32 0
}
"#;

/// A program that prints nothing if all is well.
pub fn program() -> String {
    let (kinds, mut text, mut rows) = (kinds(), DRIVER.to_owned(), Vec::new());
    for (number, kind) in kinds.iter().enumerate() {
        text += &kind.function(number);
        for (from, to) in NUMBERS.into_iter().flat_map(|from| NUMBERS.map(|to| (from, to))) {
            for &patience in &PATIENCE[usize::from(!kind.is_loud)..] {
                let row = |hash| [number as u32, from.into(), to.into(), patience, hash];
                rows.extend(kind.run(from, to, patience).into_iter().flat_map(row));
            }
        }
    }
    rows.extend([u32::MAX; 5]);
    let bytes = rows.iter().flat_map(|field| field.to_ne_bytes());
    let _ = write!(text, "@runs = constant [{} x i8] c\"", 4 * rows.len());
    bytes.for_each(|byte| _ = write!(text, "\\{byte:02X}"));
    let functions = Vec::from_iter((0..kinds.len()).map(|number| format!("ptr @f{number}")));
    text + &format!(
        "\", align 4\n@functions = constant [{} x ptr] [{}]\n",
        kinds.len(),
        functions.join(", ")
    )
}
