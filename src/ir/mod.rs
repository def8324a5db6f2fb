//! The IR that every reader makes and every writer takes: LLVM 22's and what 23 adds, in flat tables.
//!
//! Older syntax is upgraded on the way in, so pointers are opaque, `llvm.dbg.*` calls are debug
//! records, attribute groups are merged into their users and every memory access has an alignment.
//! Ids are valid by construction; whether the module makes sense is for `verify` to say.

mod attribute;
mod body;
mod comdat;
mod constant;
mod debug_node;
pub mod draft;
mod field;
pub mod fold;
mod global;
pub mod layout;
mod metadata;
mod printable;
mod replace;
mod strip;
mod texts;
mod triple;
mod types;

pub use attribute::*;
pub use body::*;
pub use comdat::ComdatMembers;
pub use constant::*;
pub use debug_node::DiNode;
pub use field::Field;
pub use global::*;
pub use metadata::*;
pub use printable::printable;
pub use texts::{TextId, Texts};
pub use types::*;

pub use crate::arena::*;

/// The properties of one `module asm` block. One that is not given is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AsmTarget<'a> {
    /// A stretch of [`Module::asm`].
    pub lines: Run,
    pub features: Text<'a>,
    pub cpu: Text<'a>,
}

#[derive(Clone, Debug, Default)]
pub struct Module<'a> {
    pub source_filename: Option<Text<'a>>,
    pub data_layout: Option<Text<'a>>,
    pub triple: Option<Text<'a>>,
    /// One entry per `module asm` line.
    pub asm: Vec<Text<'a>>,
    /// For the lines of `asm` that say how to assemble them, in order.
    pub asm_targets: Vec<AsmTarget<'a>>,
    pub comdats: Arena<ComdatId, Comdat<'a>>,
    /// Variables, functions, aliases and ifuncs, in the order of their definitions.
    pub globals: Arena<GlobalId, Global<'a>>,
    pub types: Types<'a>,
    pub constants: Constants<'a>,
    pub attributes: Attributes<'a>,
    pub metadata: Metadata<'a>,
    pub texts: Texts<'a>,
}

impl<'a> Module<'a> {
    pub fn functions(&self) -> impl Iterator<Item = (GlobalId, &Global<'a>, &Function<'a>)> {
        self.globals.iter().filter_map(|(id, global)| Some((id, global, global.function()?)))
    }

    /// The type of an operand of `body`.
    #[inline(always)]
    pub fn type_of(&self, body: &Body<'_>, value: Value) -> TypeId {
        match value {
            Value::Inst(inst) => body.insts[inst].ty,
            Value::Arg(index) => body.args[index as usize].ty,
            Value::Const(constant) => self.constants[constant].ty,
            Value::Block(_) => TypeId::LABEL,
            Value::Meta(_) => TypeId::METADATA,
        }
    }

    /// The constant `id` with other parts.
    pub fn with_parts(&mut self, id: ConstId, parts: &[ConstId]) -> ConstId {
        let Constant { ty, ref kind } = self.constants[id];
        if self.constants[id].parts() == parts {
            return id;
        }
        let kind = match kind {
            ConstKind::Splat(_) => return self.constants.splat(ty, parts[0]),
            ConstKind::PtrAuth(_) => ConstKind::PtrAuth(parts.into()),
            ConstKind::Expr(expr) => {
                ConstKind::Expr(Box::new(ConstExpr { operands: parts.into(), ..**expr }))
            }
            _ => return self.constants.aggregate(&self.types, ty, parts),
        };
        self.constants.intern(ty, kind)
    }

    /// The global that `value` is the plain address of.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        match self.constants[value.as_const()?].kind {
            ConstKind::Global(global) => Some(global),
            _ => None,
        }
    }

    /// The bits of `value`, if it is an integer constant of at most 64 bits.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<u64> {
        self.constants[value.as_const()?].as_int()
    }

    /// The name of the intrinsic that `callee` is, such as `llvm.abs.i32`.
    pub fn intrinsic_name(&self, callee: Value) -> Option<&[u8]> {
        self.globals[self.as_global(callee)?].intrinsic_name()
    }

    /// The value of the module flag `key`.
    pub fn flag(&self, key: &str) -> Option<MdValue> {
        let flags = self.metadata.named_operands("llvm.module.flags").iter();
        flags.filter_map(|&flag| self.metadata.tuple(flag)).find_map(|flag| match *flag {
            [_, name, value] if self.md_text(name) == Some(key.as_bytes()) => Some(value),
            _ => None,
        })
    }

    /// Whether there is the module flag `key`, and it is not zero.
    pub fn has_flag(&self, key: &str) -> bool {
        self.flag(key).is_some_and(|value| self.md_int(value) != Some(0))
    }

    /// The string that a metadata operand or field holds.
    #[inline]
    pub fn md_text(&self, value: MdValue) -> Option<&[u8]> {
        match value {
            MdValue::Text(text) => Some(&self.texts[text]),
            _ => None,
        }
    }

    /// The integer that a metadata field holds, or the zero-extended constant of a tuple.
    pub fn md_int(&self, value: MdValue) -> Option<i128> {
        match value {
            MdValue::Int(small) => Some(small.into()),
            MdValue::Number(text) => str::from_utf8(&self.texts[text]).ok()?.parse().ok(),
            MdValue::Const(constant) => self.constants[constant].as_int().map(i128::from),
            _ => None,
        }
    }
}
