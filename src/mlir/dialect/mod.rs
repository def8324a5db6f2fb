//! The dialect table: a row for each operation, which every printer and the reader follow.
//!
//! A row has the operation's name, its properties with their defaults, its custom syntax, and the
//! releases that have each of these.

pub mod carrier;
mod complete;
mod intrinsics;
mod keys;
pub mod llvm;
pub mod nodes;
pub mod raised;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use complete::Property;
pub use intrinsics::PREFIX as INTRINSIC_PREFIX;
pub use keys::*;
pub use llvm::Opcode;
pub use nodes::NodeRow;

use super::op::{Attr, TypeId};

use crate::vocabulary::release::{MlirVersion, Releases};

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub name: &'static str,
    pub code: Opcode,
    pub releases: Releases,
    /// Those of functions and calls are in [`Key::function_attrs`] too; see [`Self::all_slots`].
    pub slots: &'static [Slot],
    /// What follows the name.
    pub syntax: &'static [Step],
    /// The releases that have `syntax`. Others have only the generic one.
    pub custom: Option<Releases>,
    /// The types that the custom syntax does not spell, in an order in which they follow.
    pub implied: &'static [(Place, Rule)],
}

/// A property of one operation.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub key: Key,
    pub releases: Releases,
    pub absent: Absent,
    /// MLIR's own printer has its default in the custom syntax too.
    pub shows_default: bool,
}

/// What the generic syntax has for a property that the record leaves out.
#[derive(Clone, Copy, Debug)]
pub enum Absent {
    Nothing,
    Default(Attr),
    /// How many operands the operation has for itself, for each successor, and for its bundles.
    Segments,
    /// How many operands go to each successor, from this one on.
    SuccessorSegments(usize),
}

/// An operand by its position, or [`RESULT`].
pub type Place = usize;
pub const RESULT: Place = usize::MAX;

/// How a type follows from that at another place.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Is(TypeId),
    /// `i1`, or a vector of as many.
    BoolLike(Place),
    ElementOf(Place),
    /// The member at the `position` property.
    MemberOf(Place),
    /// A vector of the same element, as long as the `mask` property.
    Shuffled(Place),
    /// A struct of that type and an `i1`.
    WithBool(Place),
}

/// A part of custom syntax. Unless it says otherwise, a space goes before it, except after an
/// opening bracket.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// One keyword or mark, with the space that goes before it.
    Text(&'static str),
    /// This word, if the unit property is there.
    Flag(Key, &'static str),
    /// These steps, if the property is there. The first tells a reader whether it is.
    If(Key, &'static [Step]),
    /// The first steps from a release on, and the second before it.
    Since(MlirVersion, &'static [Step], &'static [Step]),
    Operand(usize),
    /// All operands, with commas; nothing if there are none.
    Operands,
    /// `^block(%a : i32)`.
    Successor(usize),
    /// A property, as the generic syntax has it.
    Value(Key),
    /// A property without what its kind implies: a keyword, a number without its type, `[1, 2]`
    /// for an array of integers, a dialect's attribute without its name.
    Bare(Key),
    /// As `Bare`, with no space.
    Glued(Key),
    /// A keyword in quotes.
    Quoted(Key),
    /// `sym_name`, as a symbol.
    Name,
    /// A dictionary of what no other step has, if there is any. Names the keys of later steps.
    Attributes(&'static [Key]),
    /// `<{...}>`, for all the properties.
    Properties,
    /// As `Attributes`, after the word `attributes`.
    KeyedAttributes,
    /// The one type of all these places.
    Type(&'static [Place]),
    /// `(i32, i32) -> i32`, for all operands and results.
    FunctionType,
    /// `{ ... }`, if the region has blocks. The entry's label and arguments are left out.
    Region(usize),
    Odd(Odd),
}

/// Syntax that has a printer and a parser of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Odd {
    /// `@f(%a)`, `%f(%a)` or `"llvm.name"(%a)`.
    Callee,
    /// `["deopt"(%a : i32)]`, if there are any.
    Bundles,
    /// `!llvm.ptr, (i32 {llvm.noundef}) -> i32`.
    CallType,
    /// `(%a: i32 {llvm.noundef}, ...) -> i32`.
    Signature,
    /// `vscale_range(1, 16)`, if it is there.
    VScaleRange,
    /// `(1 : i32)` or `()`.
    InitialValue,
    /// `: i32`, unless the value is a string.
    GlobalType,
    /// `[%i, 0]`, which takes the operands after the first.
    Indices,
    /// `(catch %a : !llvm.ptr)`, for each operand.
    Clauses,
    /// `%a, %b : i32, f64`, if there are any.
    TypedOperands,
    /// `[1: ^a, 2: ^b]`, which takes the successors after the first.
    Cases,
    /// `[^a, ^b]`.
    Targets,
    /// Only ever printed.
    Raised(raised::Syntax),
}

impl Odd {
    /// The properties that it has, and the dictionary lacks.
    pub fn keys(self) -> &'static [Key] {
        match self {
            Self::Callee => &[Key::Callee, Key::Intrin],
            Self::Bundles => &[Key::BundleSizes, Key::BundleTags],
            Self::CallType => &[Key::ArgAttrs, Key::ResAttrs],
            Self::Signature => &[Key::FunctionType, Key::ArgAttrs, Key::ResAttrs],
            Self::VScaleRange => &[Key::VSCALE_RANGE],
            Self::InitialValue => &[Key::Value],
            Self::GlobalType => &[Key::GlobalType],
            Self::Indices => &[Key::Indices],
            Self::Cases | Self::Raised(raised::Syntax::Cases) => &[Key::CaseValues],
            Self::Raised(raised::Syntax::Visibility) => &[Key::SymVisibility],
            Self::Clauses | Self::TypedOperands | Self::Targets | Self::Raised(_) => &[],
        }
    }
}

pub const fn text(text: &'static str) -> Step {
    Step::Text(text)
}

pub const COMMA: Step = text(",");
pub const COLON: Step = text(" :");
pub const ATTRIBUTES: Step = Step::Attributes(&[]);

/// The row of an operation that the table does not have, whose name is [`Key::OperationName`].
pub static UNLISTED: Row = Row::GENERIC;

/// A property that every release has, and that has no default.
pub const fn slot(key: Key) -> Slot {
    Slot { key, releases: Releases::ALL, absent: Absent::Nothing, shows_default: false }
}

impl Slot {
    pub const fn since(self, first: MlirVersion) -> Self {
        Self { releases: self.releases.since(first), ..self }
    }

    pub const fn until(self, last: MlirVersion) -> Self {
        Self { releases: self.releases.until(last), ..self }
    }

    pub const fn or(self, default: Attr) -> Self {
        Self { absent: Absent::Default(default), ..self }
    }

    pub const fn or_shown(self, default: Attr) -> Self {
        Self { shows_default: true, ..self.or(default) }
    }

    pub const fn derived(self, absent: Absent) -> Self {
        Self { absent, ..self }
    }
}

impl Row {
    pub const GENERIC: Self = Self {
        name: "",
        code: Opcode::Other,
        releases: Releases::ALL,
        slots: &[],
        syntax: &[],
        custom: None,
        implied: &[],
    };

    pub const fn custom(syntax: &'static [Step]) -> Self {
        Self { syntax, custom: Some(Releases::ALL), ..Self::GENERIC }
    }

    pub const fn named(self, name: &'static str, code: Opcode) -> Self {
        Self { name, code, ..self }
    }

    pub const fn with(self, slots: &'static [Slot]) -> Self {
        Self { slots, ..self }
    }

    pub const fn implying(self, implied: &'static [(Place, Rule)]) -> Self {
        Self { implied, ..self }
    }

    pub const fn since(self, first: MlirVersion) -> Self {
        Self { releases: self.releases.since(first), ..self }
    }

    pub const fn until(self, last: MlirVersion) -> Self {
        Self { releases: self.releases.until(last), ..self }
    }

    pub const fn custom_since(self, first: MlirVersion) -> Self {
        Self { custom: Some(Releases::ALL.since(first)), ..self }
    }

    /// Whether the operation has the property `key` in `release`.
    #[inline]
    pub fn has(&self, key: Key, release: MlirVersion) -> bool {
        self.slots.iter().any(|slot| slot.key == key && slot.releases.contains(release))
    }

    /// Its own slots, and for a function or call those that stand for LLVM's attributes.
    pub fn all_slots(&self) -> impl Iterator<Item = Slot> {
        let attributes = Key::function_attrs().filter_map(|(key, attribute)| {
            let releases = match self.code {
                Opcode::Func => attribute.releases,
                Opcode::Call => attribute.on_calls?,
                _ => return None,
            };
            Some(Slot { releases, ..slot(key) })
        });
        self.slots.iter().copied().chain(attributes)
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The rows of all that stands for LLVM IR.
pub fn rows() -> impl Iterator<Item = &'static Row> {
    llvm::ROWS.iter().copied().chain(intrinsics::ROWS.iter())
}

/// The row of this name, in any release.
pub fn find(name: &[u8]) -> Option<&'static Row> {
    static BY_NAME: LazyLock<FxHashMap<&[u8], &Row>> =
        LazyLock::new(|| rows().map(|row| (row.name.as_bytes(), row)).collect());
    BY_NAME.get(name).copied()
}
