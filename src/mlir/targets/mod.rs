//! What the dialects of GPUs add to the LLVM dialect, as far as LLVM IR has a word for each.
//!
//! A line of `nvvm.txt` or `rocdl.txt` is one [`Form`] of an operation that is one call:
//!
//! ```text
//! operation | syntax | result intrinsic arguments | conditions
//! ```
//!
//! - The syntax is made of [`Piece`]s.
//! - Types are spelled as in the names of intrinsics; `_` is any. The result `t0` has the type of
//!   the first argument, and the operation does not give it.
//! - An argument is the type of the next operand, or `key:type=default` for an attribute.
//! - A condition is an attribute that is set, or `key=a,b` for one with such a value. That value
//!   replaces `{key}` in the intrinsic's name. The first form that fits holds.
//!
//! `tests/tools/rocdl-operations.py` makes `rocdl.txt`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::dialect::{Key, Opcode, Place, RESULT, Row, slot};
use crate::vocabulary::release::MlirVersion::{self, V19, V20};

/// The row that all these operations share. What it has no slot for, they have as attributes.
pub static ROW: Row = Row::GENERIC.named("", Opcode::Intrinsic).with(&[
    slot(Key::Range),
    slot(Key::Segments),
    slot(Key::ArgAttrs),
    slot(Key::ResAttrs),
    slot(Key::AliasScopes),
    slot(Key::NoaliasScopes),
    slot(Key::Tbaa),
]);

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub syntax: &'static str,
    pub result: &'static str,
    /// Without `llvm.` and without type suffixes.
    pub intrinsic: &'static str,
    arguments: &'static str,
    conditions: &'static str,
}

/// A word of a form's syntax.
#[derive(Clone, Copy, Debug)]
pub enum Piece {
    /// `%0`
    Operand(usize),
    /// `%...`
    Operands,
    /// `$key`: a number, a keyword or a dialect's attribute.
    Value(&'static str),
    /// `t0` or `result`
    Type(Place),
    /// `result=t0`, which has no text.
    ResultLikeFirst,
    /// `signature`
    Signature,
    /// `{}`
    Attributes,
    /// `range`, which is optional.
    Range,
    /// Any other word.
    Text(&'static str),
}

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub ty: &'static str,
    /// `None` for an operand.
    pub key: Option<&'static str>,
    pub default: Option<i64>,
}

impl Form {
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.syntax.split(' ').map(|word| match word.as_bytes() {
            b"%..." => Piece::Operands,
            b"result" => Piece::Type(RESULT),
            b"result=t0" => Piece::ResultLikeFirst,
            b"signature" => Piece::Signature,
            b"{}" => Piece::Attributes,
            b"range" => Piece::Range,
            &[b'%', digit] => Piece::Operand((digit - b'0').into()),
            &[b't', digit @ b'0'..=b'9'] => Piece::Type((digit - b'0').into()),
            [b'$', ..] => Piece::Value(&word[1..]),
            _ => Piece::Text(word),
        })
    }

    pub fn arguments(&self) -> impl Iterator<Item = Argument> {
        self.arguments.split_ascii_whitespace().map(|word| {
            let (word, default) = word.split_once('=').unwrap_or((word, ""));
            let (key, ty) = word.split_once(':').map_or((None, word), |it| (Some(it.0), it.1));
            Argument { ty, key, default: default.parse().ok() }
        })
    }

    /// The key of each, and the values that it allows unless it need only be set.
    pub fn conditions(&self) -> impl Iterator<Item = (&'static str, Option<&'static str>)> {
        let words = self.conditions.split_ascii_whitespace();
        words.map(|word| word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1))))
    }
}

/// The forms of the operation with this name.
pub fn find(name: &[u8]) -> Option<&'static [Form]> {
    static FORMS: LazyLock<FxHashMap<&[u8], Vec<Form>>> = LazyLock::new(|| {
        let mut forms = FxHashMap::<_, Vec<_>>::default();
        for line in include_str!("nvvm.txt").lines().chain(include_str!("rocdl.txt").lines()) {
            let mut columns = line.split(" | ");
            let [name, syntax, call, conditions] = [(); 4].map(|()| columns.next().unwrap_or(""));
            let mut words = call.splitn(3, ' ');
            let [result, intrinsic, arguments] = [(); 3].map(|()| words.next().unwrap_or(""));
            let form = Form { syntax, result, intrinsic, arguments, conditions };
            forms.entry(name.as_bytes()).or_default().push(form);
        }
        forms
    });
    FORMS.get(name).map(Vec::as_slice)
}

/// What a discardable attribute stands for in LLVM IR.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// The calling convention that LLVM spells so.
    Convention(&'static str),
    /// The string attribute with this key. Its value is this prefix, then that of the attribute:
    /// nothing for a unit, and numbers with commas for an array.
    Text(&'static str, &'static str),
    /// The string attribute with this key and value, unless something else gives it one.
    Default(&'static str, &'static str),
    /// The attachment of this name: a tuple of the attribute's numbers, if it has any.
    Attachment(&'static str),
}

/// An attribute may have several rows.
pub type Meanings = [(&'static str, Meaning)];

pub const ON_FUNCTIONS: &Meanings = &[
    ("nvvm.blocksareclusters", Meaning::Text("nvvm.blocksareclusters", "")),
    ("nvvm.cluster_dim", Meaning::Text("nvvm.cluster_dim", "")),
    ("nvvm.cluster_max_blocks", Meaning::Text("nvvm.maxclusterrank", "")),
    ("nvvm.kernel", Meaning::Convention("ptx_kernel")),
    ("nvvm.maxnreg", Meaning::Text("nvvm.maxnreg", "")),
    ("nvvm.maxntid", Meaning::Text("nvvm.maxntid", "")),
    ("nvvm.minctasm", Meaning::Text("nvvm.minctasm", "")),
    ("nvvm.reqntid", Meaning::Text("nvvm.reqntid", "")),
    ("rocdl.flat_work_group_size", Meaning::Text("amdgpu-flat-work-group-size", "")),
    ("rocdl.kernel", Meaning::Convention("amdgpu_kernel")),
    ("rocdl.kernel", Meaning::Default("amdgpu-flat-work-group-size", "1,256")),
    ("rocdl.kernel", Meaning::Default("uniform-work-group-size", "true")),
    ("rocdl.max_flat_work_group_size", Meaning::Text("amdgpu-flat-work-group-size", "1,")),
    ("rocdl.reqd_work_group_size", Meaning::Attachment("reqd_work_group_size")),
    ("rocdl.uniform_work_group_size", Meaning::Text("uniform-work-group-size", "")),
    ("rocdl.unsafe_fp_atomics", Meaning::Text("amdgpu-unsafe-fp-atomics", "")),
    ("rocdl.waves_per_eu", Meaning::Text("amdgpu-waves-per-eu", "")),
];

pub const ON_PARAMETERS: &Meanings =
    &[("nvvm.grid_constant", Meaning::Text("nvvm.grid_constant", ""))];

pub const ON_INSTRUCTIONS: &Meanings = &[
    ("rocdl.ignore_denormal_mode", Meaning::Attachment("amdgpu.ignore.denormal.mode")),
    ("rocdl.last_use", Meaning::Attachment("amdgpu.last.use")),
    ("rocdl.no_fine_grained_memory", Meaning::Attachment("amdgpu.no.fine.grained.memory")),
    ("rocdl.no_remote_memory", Meaning::Attachment("amdgpu.no.remote.memory")),
];

/// The kind of value that an attribute takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Unit,
    String,
    /// An `i32`.
    Number,
    /// An `array<i32>` of one to three.
    Sizes,
}

/// Those of the attributes above that are written too, each with the first release that exports it.
pub const WRITTEN: &[(&str, Shape, MlirVersion)] = &[
    ("nvvm.cluster_dim", Shape::Sizes, V20),
    ("nvvm.cluster_max_blocks", Shape::Number, V20),
    ("nvvm.grid_constant", Shape::Unit, V19),
    ("nvvm.kernel", Shape::Unit, V19),
    ("nvvm.maxnreg", Shape::Number, V19),
    ("nvvm.maxntid", Shape::Sizes, V19),
    ("nvvm.minctasm", Shape::Number, V19),
    ("nvvm.reqntid", Shape::Sizes, V19),
    ("rocdl.flat_work_group_size", Shape::String, V19),
    ("rocdl.ignore_denormal_mode", Shape::Unit, V20),
    ("rocdl.kernel", Shape::Unit, V19),
    ("rocdl.last_use", Shape::Unit, V20),
    ("rocdl.no_fine_grained_memory", Shape::Unit, V20),
    ("rocdl.no_remote_memory", Shape::Unit, V20),
    ("rocdl.waves_per_eu", Shape::Number, V20),
];

/// The attribute among `rows` that `release` is given for what is `wanted`.
pub fn written(
    rows: &Meanings,
    release: MlirVersion,
    wanted: impl Fn(Meaning) -> bool,
) -> Option<(&'static str, Shape)> {
    rows.iter().filter(|row| wanted(row.1)).find_map(|&(name, _)| {
        WRITTEN.iter().find(|row| row.0 == name && row.2 <= release).map(|row| (name, row.1))
    })
}

/// As [`written`], for the string attribute `key`.
pub fn written_for(
    rows: &Meanings,
    release: MlirVersion,
    key: &[u8],
) -> Option<(&'static str, Shape)> {
    written(
        rows,
        release,
        |meaning| matches!(meaning, Meaning::Text(name, "") if name.as_bytes() == key),
    )
}
