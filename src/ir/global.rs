//! Global variables, functions, aliases, ifuncs and comdats.

use std::fmt;

use super::{
    Align, Attachment, AttrListId, AttrSetId, Body, ConstId, Offset, Text, TypeId, entity,
};
use crate::vocabulary::{
    CallingConv, ComdatKind, DllStorage, Linkage, Sanitizer, ThreadLocal, UnnamedAddr, Visibility,
};

entity!(GlobalId);
entity!(ComdatId);

/// The name of a global or struct, or its number if it has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol<'a> {
    Named(Text<'a>),
    Numbered(u32),
}

impl Symbol<'_> {
    pub fn text(&self) -> Option<&[u8]> {
        match self {
            Self::Named(text) => Some(text),
            Self::Numbered(_) => None,
        }
    }
}

/// For messages: without a sigil, and with control bytes escaped.
impl fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(text) => f.write_str(&super::printable(text)),
            Self::Numbered(number) => number.fmt(f),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comdat<'a> {
    pub name: Text<'a>,
    pub kind: ComdatKind,
    pub offset: Offset,
}

#[derive(Clone, Debug)]
pub struct Global<'a> {
    pub name: Symbol<'a>,
    pub offset: Offset,
    /// The type of what it holds; for a function, the function type.
    pub value_type: TypeId,
    pub properties: Properties<'a>,
    /// `!dbg` too.
    pub attachments: Vec<Attachment>,
    pub kind: GlobalKind<'a>,
}

/// What globals of every kind may say of themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Properties<'a> {
    pub address_space: u32,
    pub linkage: Linkage,
    /// As written; local linkage and a visibility other than the default imply it too.
    pub dso_local: bool,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub thread_local: Option<ThreadLocal>,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub align: Option<Align>,
    /// A function's `prefalign`.
    pub preferred_align: Option<Align>,
    pub comdat: Option<ComdatId>,
    pub section: Option<Text<'a>>,
    pub partition: Option<Text<'a>>,
}

#[derive(Clone, Debug)]
pub enum GlobalKind<'a> {
    Variable(Variable<'a>),
    Function(Box<Function<'a>>),
    /// Holds the aliasee.
    Alias(ConstId),
    /// Holds the resolver.
    IFunc(ConstId),
}

#[derive(Clone, Debug)]
pub struct Variable<'a> {
    pub constant: bool,
    pub externally_initialized: bool,
    pub initializer: Option<ConstId>,
    pub code_model: Option<Text<'a>>,
    pub sanitizers: Vec<Sanitizer>,
    pub attributes: AttrSetId,
}

#[derive(Clone, Debug)]
pub struct Function<'a> {
    pub calling_conv: CallingConv,
    pub attributes: AttrListId,
    pub gc: Option<Text<'a>>,
    pub prefix: Option<ConstId>,
    pub prologue: Option<ConstId>,
    pub personality: Option<ConstId>,
    /// `None` for a declaration.
    pub body: Option<Body<'a>>,
}

impl Function<'_> {
    /// A declaration that says nothing but its type.
    pub fn declared() -> Self {
        Self {
            calling_conv: CallingConv::C,
            attributes: AttrListId::EMPTY,
            gc: None,
            prefix: None,
            prologue: None,
            personality: None,
            body: None,
        }
    }
}

impl<'a> Global<'a> {
    /// The constants that it holds outside a body.
    pub fn constants_mut(&mut self) -> impl Iterator<Item = &mut ConstId> {
        let slots = match &mut self.kind {
            GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
            GlobalKind::Function(function) => [
                function.prefix.as_mut(),
                function.prologue.as_mut(),
                function.personality.as_mut(),
            ],
        };
        slots.into_iter().flatten()
    }

    #[inline]
    pub fn function(&self) -> Option<&Function<'a>> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    pub fn function_mut(&mut self) -> Option<&mut Function<'a>> {
        match &mut self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    #[inline]
    pub fn body(&self) -> Option<&Body<'a>> {
        self.function()?.body.as_ref()
    }

    /// Its name, if it is a function in LLVM's own namespace.
    #[inline]
    pub fn intrinsic_name(&self) -> Option<&[u8]> {
        self.function()?;
        self.name.text().filter(|name| name.first_chunk() == Some(b"llvm."))
    }
}
