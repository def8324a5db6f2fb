//! The record of one loss: what was lost, where it stood, and what it touches.
//!
//! Its ids are those of the module that the recording phase was given, so that the lost thing can
//! be found there again. [`Lost::weight`] weighs it.

use smallvec::SmallVec;

use super::Code;
use crate::ir::{
    AttachmentKind, AttrList, AttrSetId, BlockId, ConstId, DiNode, GlobalId, GlobalKind, Inst,
    InstId, MdId, MdValue, Module, NodeKind, Offset, Symbol, TextId,
};
use crate::vocabulary::{
    CallingConv, DiField, DiKind, Flags, MdKind, Property, RecordKind, Sanitizer, TailKind,
    ThreadLocal, Weight, dwarf,
};

/// Where a lost thing stood.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    Module,
    /// A variable, function, alias or ifunc.
    Global(GlobalId),
    Parameter(GlobalId, u32),
    Result(GlobalId),
    Block(GlobalId, BlockId),
    /// Any instruction, a call or debug record too.
    Inst(GlobalId, InstId),
    Argument(GlobalId, InstId, u32),
    CallResult(GlobalId, InstId),
    /// A constant expression, with the global whose body or value uses it.
    Constant(GlobalId, ConstId),
    Node(MdId),
}

/// What was lost from a [`Site`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lost {
    /// A single one.
    Flag(Flags),
    /// By its position in the set. What is written in its place may say less.
    Attribute(AttrSetId, u32),
    Attachment(AttachmentKind),
    /// By its tag.
    Bundle(TextId),
    Convention(CallingConv),
    Tail(TailKind),
    TlsModel(ThreadLocal),
    Sanitizer(Sanitizer),
    Property(Property),
    /// The instruction at the site is gone, or has become others that do the same.
    Instruction,
    /// The kind of the debug record at the site; the record may be there as another kind.
    Record(RecordKind),
    /// By its position in [`crate::ir::Metadata::named`].
    NamedMetadata(u32),
    /// The flag that is the node at the site.
    ModuleFlag,
    /// By its position among the operands of the loop's node at the site.
    LoopHint(u32),
    /// The whole debug node at the site.
    Node,
    Field(DiField),
    /// A single `DIFlag`.
    DebugFlag(u32),
    /// Debug info that no other case names: what it is, and what it stood on.
    DebugInfo(&'static (&'static str, &'static str)),
}

/// What a user knows a site by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Global(GlobalId),
    /// The debug node of a source type, function or variable, by its `name`.
    Source(MdId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LossRecord {
    pub lost: Lost,
    pub site: Site,
    pub weight: Weight,
    pub subject: Option<Subject>,
}

/// A name as LLVM spells it.
pub(super) type Spelling = SmallVec<[u8; 40]>;

fn spell(parts: &[&[u8]]) -> Spelling {
    let Some((first, parts)) = parts.split_first() else { return Spelling::new() };
    let mut spelling = Spelling::from_slice(first);
    parts.iter().for_each(|part| spelling.extend_from_slice(part));
    spelling
}

impl Site {
    pub fn global(self) -> Option<GlobalId> {
        match self {
            Self::Module | Self::Node(_) => None,
            Self::Global(id) | Self::Parameter(id, _) | Self::Result(id) => Some(id),
            Self::Block(id, _) | Self::Constant(id, _) | Self::Inst(id, _) => Some(id),
            Self::Argument(id, ..) | Self::CallResult(id, _) => Some(id),
        }
    }

    pub fn inst<'m>(self, module: &'m Module<'_>) -> Option<&'m Inst> {
        match self {
            Self::Inst(id, inst) | Self::Argument(id, inst, _) | Self::CallResult(id, inst) => {
                Some(&module.globals[id].body()?.insts[inst])
            }
            _ => None,
        }
    }

    /// The attributes of the global or call, or of one of its values.
    pub fn attributes(self, module: &Module<'_>) -> AttrSetId {
        let list = match (self.global().map(|id| &module.globals[id].kind), self.inst(module)) {
            (Some(GlobalKind::Variable(variable)), _) => return variable.attributes,
            (Some(GlobalKind::Function(function)), None) => Some(function.attributes),
            (Some(GlobalKind::Function(function)), Some(inst)) => function
                .body
                .as_ref()
                .zip(inst.op.call())
                .map(|(body, id)| body.calls[id].attributes),
            _ => None,
        };
        list.map_or(AttrSetId::EMPTY, |list| self.attributes_in(&module.attributes[list]))
    }

    pub(super) fn attributes_in(self, list: &AttrList) -> AttrSetId {
        match self {
            Self::Parameter(_, index) | Self::Argument(_, _, index) => list.param(index as usize),
            Self::Result(_) | Self::CallResult(..) => list.result,
            _ => list.function,
        }
    }

    pub fn offset(self, module: &Module<'_>) -> Offset {
        match (self, self.inst(module)) {
            (_, Some(inst)) => inst.offset,
            (Self::Node(id), _) => module.metadata.offset(id),
            (Self::Block(id, block), _) => {
                module.globals[id].body().map_or(0, |body| body.blocks[block].offset)
            }
            _ => self.global().map_or(0, |id| module.globals[id].offset),
        }
    }
}

impl Subject {
    /// `@name` for a global. Empty for a debug node without a name.
    pub(super) fn spelling(self, module: &Module<'_>) -> Spelling {
        match self {
            Self::Global(id) => match &module.globals[id].name {
                Symbol::Named(name) => spell(&[b"@", name]),
                Symbol::Numbered(number) => spell(&[b"@", number.to_string().as_bytes()]),
            },
            Self::Source(id) => {
                module.metadata.di(id).map(|it| source_name(module, it)).unwrap_or_default()
            }
        }
    }
}

/// A class has the names of its scopes too, as far as they are short, since it may have a namesake.
fn source_name(module: &Module<'_>, node: DiNode<'_>) -> Spelling {
    const MAX_SCOPES: usize = 16;
    const MAX_SCOPE_NAME: usize = 128;
    let name = |node: DiNode<'_>| module.md_text(node.get(DiField::Name)).unwrap_or_default();
    let outer = |node: &DiNode<'_>| module.metadata.di(node.node(DiField::Scope)?);
    let scopes = std::iter::successors(outer(&node), outer).take(MAX_SCOPES).take_while(|&scope| {
        node.kind == DiKind::CompositeType
            && matches!(scope.kind, DiKind::Namespace | DiKind::CompositeType)
            && name(scope).len() <= MAX_SCOPE_NAME
    });
    let mut parts = SmallVec::<[&[u8]; 16]>::from_slice(&[name(node)]);
    parts.extend(scopes.map(name).filter(|it| !it.is_empty()).flat_map(|it| [b"::", it]));
    parts.reverse();
    spell(&parts)
}

impl LossRecord {
    /// It touches the site's own global or node.
    #[inline]
    pub fn new(lost: Lost, site: Site, weight: Weight) -> Self {
        let subject = match site {
            Site::Node(id) => Some(Subject::Source(id)),
            _ => site.global().map(Subject::Global),
        };
        Self { lost, site, weight, subject }
    }

    /// For a site that a user knows by another's name, as a member is known by its type.
    pub fn touching(self, subject: Subject) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub fn offset(&self, module: &Module<'_>) -> Offset {
        match self.lost {
            Lost::NamedMetadata(index) => module.metadata.named[index as usize].offset,
            _ => self.site.offset(module),
        }
    }

    /// `None` for a hint.
    pub fn code(&self, module: &Module<'_>) -> Option<Code> {
        Some(match self.lost {
            _ if self.weight == Weight::Hint => return None,
            Lost::Attachment(AttachmentKind::Known(MdKind::Dbg)) => Code::LostDebugInfo,
            Lost::Flag(_) | Lost::Attribute(..) | Lost::Convention(_) | Lost::Tail(_) => {
                Code::LostAttribute
            }
            Lost::Property(Property::Alignment | Property::AsmInlining | Property::AsmUnwinds)
            | Lost::Instruction => Code::LostAttribute,
            Lost::Bundle(_) => Code::LostBundle,
            Lost::TlsModel(_) | Lost::Sanitizer(_) | Lost::Property(_) => Code::LostSymbolProperty,
            Lost::ModuleFlag
                if matches!(
                    &self.what(module)[..],
                    b"Dwarf Version" | b"CodeView" | b"DWARF64"
                ) =>
            {
                Code::LostDebugInfo
            }
            Lost::Attachment(_) | Lost::NamedMetadata(_) | Lost::ModuleFlag | Lost::LoopHint(_) => {
                Code::LostMetadata
            }
            Lost::Record(_) | Lost::Node | Lost::Field(_) => Code::LostDebugInfo,
            Lost::DebugFlag(_) | Lost::DebugInfo(_) => Code::LostDebugInfo,
        })
    }

    /// LLVM's own spelling of what was lost.
    pub fn what(&self, module: &Module<'_>) -> Spelling {
        let operand = |index: usize| match self.site {
            Site::Node(id) => module.metadata.tuple(MdValue::Node(id))?.get(index).copied(),
            _ => None,
        };
        let word = match self.lost {
            Lost::Attribute(set, at) => {
                return spell(&[module.attributes[set][at as usize].name()]);
            }
            Lost::Attachment(AttachmentKind::Known(kind)) => {
                return spell(&[b"!", kind.ll().as_bytes()]);
            }
            Lost::Attachment(AttachmentKind::Custom(name)) => {
                return spell(&[b"!", &module.texts[name]]);
            }
            Lost::NamedMetadata(index) => {
                return spell(&[b"!", &module.metadata.named[index as usize].name]);
            }
            Lost::Bundle(tag) => return spell(&[&module.texts[tag]]),
            Lost::Record(kind) => return spell(&[b"#dbg_", kind.ll().as_bytes()]),
            Lost::ModuleFlag => {
                return spell(&[operand(1)
                    .and_then(|key| module.md_text(key))
                    .unwrap_or(b"operand")]);
            }
            Lost::LoopHint(index) => {
                let hint = operand(index as usize);
                // Julia writes a bare string.
                let name = hint.and_then(|hint| {
                    module.md_text(*module.metadata.tuple(hint).map_or(Some(&hint), <[_]>::first)?)
                });
                return spell(&[name.unwrap_or(b"operand")]);
            }
            Lost::Instruction => {
                let inst = self.site.inst(module);
                let callee = inst.filter(|inst| inst.op.call().is_some()).and_then(|inst| {
                    let body = module.globals[self.site.global()?].body()?;
                    module.intrinsic_name(body.operands(inst)[0])
                });
                let opcode = inst.map_or("instruction", |inst| inst.op.ll());
                return spell(&[callee.unwrap_or(opcode.as_bytes())]);
            }
            Lost::Flag(flag) => flag.words().next().unwrap_or_default(),
            Lost::Convention(convention) => convention.ll().unwrap_or("cc"),
            Lost::Tail(kind) => kind.ll(),
            Lost::TlsModel(model) => model.ll(),
            Lost::Sanitizer(sanitizer) => sanitizer.ll(),
            Lost::Property(property) => property.ll(),
            Lost::Node => self.site_name(module),
            Lost::Field(field) => field.ll(),
            Lost::DebugFlag(bits) => {
                dwarf::FLAGS.rows.iter().find(|row| row.1 == bits).map_or("flags", |row| row.0)
            }
            Lost::DebugInfo(&(what, _)) => what,
        };
        spell(&[word.as_bytes()])
    }

    /// What it stood on, as the report says it.
    pub fn on(&self, module: &Module<'_>) -> &'static str {
        let is_call = || self.site.inst(module).is_some_and(|inst| inst.op.call().is_some());
        match (self.lost, self.site) {
            (Lost::Bundle(_), _) => "operand bundle",
            (Lost::ModuleFlag, _) => "!llvm.module.flags",
            (Lost::LoopHint(_), _) => "!llvm.loop",
            (Lost::Node, _) => "debug info",
            (Lost::Record(_), _) => "debug record",
            (Lost::DebugInfo(&(_, on)), _) => on,
            (Lost::Property(Property::ScopeName), _) => "alias scope",
            (Lost::Flag(_) | Lost::Attachment(_), Site::Inst(..)) => "instruction",
            (Lost::Property(Property::AsmUnwinds | Property::ExpectedWeights), _) => "instruction",
            (_, Site::Inst(..)) if is_call() => "call",
            _ => self.site_name(module),
        }
    }

    fn site_name(&self, module: &Module<'_>) -> &'static str {
        match self.site {
            Site::Module => "module",
            Site::Global(id) if module.globals[id].function().is_none() => "global",
            Site::Global(_) | Site::Block(..) => "function",
            Site::Parameter(..) => "parameter",
            Site::Result(_) => "result",
            Site::Inst(..) => "instruction",
            Site::Argument(..) => "argument",
            Site::CallResult(..) => "call result",
            Site::Constant(..) => "constant",
            Site::Node(id) => match module.metadata.kind(id) {
                NodeKind::Di(kind) => kind.ll(),
                NodeKind::Location => "DILocation",
                NodeKind::Tuple => "metadata",
            },
        }
    }
}
