//! A function's code: a few flat vectors.

use super::{
    Arena, Attachment, AttrListId, ConstId, Entity, ExprId, MdId, MdValue, Offset, Run, Text,
    TextId, TypeId, entity, take_exact,
};
use crate::vocabulary::{
    BinaryOp, CallingConv, CastOp, Flags, FloatPredicate, IntPredicate, Ordering, RecordKind,
    RmwOp, TailKind,
};

entity!(InstId);
entity!(BlockId);
entity!(CallId);
entity!(RecordId);
entity!(NameId);
entity!(MetaOperandId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Inst(InstId),
    Arg(u32),
    Const(ConstId),
    Block(BlockId),
    /// A `metadata` argument of a call that is not a debug intrinsic.
    Meta(MetaOperandId),
}

impl Value {
    #[inline]
    pub fn as_const(self) -> Option<ConstId> {
        if let Self::Const(constant) = self { Some(constant) } else { None }
    }

    #[inline]
    pub fn as_inst(self) -> Option<InstId> {
        if let Self::Inst(inst) = self { Some(inst) } else { None }
    }

    #[inline]
    pub fn as_block(self) -> Option<BlockId> {
        if let Self::Block(block) = self { Some(block) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetaOperand {
    Node(MdValue),
    /// `metadata i32 %x`.
    Local(Value),
}

/// An alignment, held as its base-2 logarithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(pub u8);

impl Align {
    /// LLVM takes powers of two up to 2^32.
    pub fn from_bytes(bytes: u64) -> Option<Self> {
        (bytes.is_power_of_two() && bytes <= 1 << 32).then(|| Self(bytes.trailing_zeros() as u8))
    }

    pub fn bytes(self) -> u64 {
        1 << self.0
    }
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Means nothing on a fence.
    pub align: Align,
    /// `None` if not atomic.
    pub ordering: Option<Ordering>,
    /// Only on `cmpxchg`.
    pub failure_ordering: Option<Ordering>,
    /// Only on `atomicrmw`.
    pub rmw: Option<RmwOp>,
    pub sync_scope: Option<TextId>,
}

impl Access {
    pub fn plain(align: Align) -> Self {
        Self { align, ordering: None, failure_ordering: None, rmw: None, sync_scope: None }
    }
}

/// What an instruction does. Each case names its operands, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// With a byte for its tag, it is copied in overlapping pieces, which stalls the processor.
#[repr(u32)]
pub enum Op {
    /// Left, right.
    Binary(BinaryOp),
    /// Value.
    Cast(CastOp),
    /// Left, right.
    ICmp(IntPredicate),
    /// Left, right.
    FCmp(FloatPredicate),
    /// Value.
    FNeg,
    /// Value.
    Freeze,
    /// Condition, if true, if false.
    Select,
    /// Value and predecessor, once for each incoming edge.
    Phi,
    /// Count; `i32 1` where none is written.
    Alloca { element: TypeId, align: Align },
    /// Address.
    Load(Access),
    /// Value, address.
    Store(Access),
    /// Address, expected, new.
    CmpXchg(Access),
    /// Address, value.
    AtomicRmw(Access),
    /// None.
    Fence(Access),
    /// Base, indices.
    Gep { element: TypeId },
    /// Vector, index.
    ExtractElement,
    /// Vector, element, index.
    InsertElement,
    /// Two vectors, constant mask.
    ShuffleVector,
    /// Aggregate, indices as `i32` constants.
    ExtractValue,
    /// Aggregate, value, indices as `i32` constants.
    InsertValue,
    /// List.
    VaArg,
    /// Callee, arguments, bundle operands.
    Call(CallId),
    /// Clauses: a constant of array type is a filter, any other a catch.
    LandingPad,
    /// Its `catchswitch`, arguments.
    CatchPad,
    /// Parent pad, arguments.
    CleanupPad,
    /// A debug record. Its location values; an `assign` has its address after them.
    Record(RecordId),

    /// The value, if any.
    Ret,
    /// Destination.
    Br,
    /// Condition, if true, if false.
    CondBr,
    /// Value, default, then constant and destination for each case.
    Switch,
    /// Address, destinations.
    IndirectBr,
    /// As `Call`, then the normal and the unwind destination.
    Invoke(CallId),
    /// As `Call`, then the default and the indirect destinations.
    CallBr(CallId),
    /// Value.
    Resume,
    /// None.
    Unreachable,
    /// Parent pad, handlers, then the unwind destination unless it unwinds to the caller.
    CatchSwitch { to_caller: bool },
    /// Pad, destination.
    CatchRet,
    /// Pad, then the unwind destination unless it unwinds to the caller.
    CleanupRet,
}

impl Op {
    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(
            self,
            Ret | Br
                | CondBr
                | Switch
                | IndirectBr
                | Invoke(_)
                | CallBr(_)
                | Resume
                | Unreachable
                | CatchSwitch { .. }
                | CatchRet
                | CleanupRet
        )
    }

    /// Whether its result depends on its operands alone, so that a constant could be it.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(self, Binary(_) | Cast(_) | ICmp(_) | FCmp(_) | FNeg | Select | Gep { .. })
            || matches!(self, ExtractValue | InsertValue)
            || matches!(self, ExtractElement | InsertElement | ShuffleVector)
    }

    #[inline]
    pub fn call(self) -> Option<CallId> {
        match self {
            Self::Call(call) | Self::Invoke(call) | Self::CallBr(call) => Some(call),
            _ => None,
        }
    }

    /// The opcode as LLVM spells it.
    #[inline(always)]
    pub fn ll(self) -> &'static str {
        match self {
            Self::Binary(op) => op.ll(),
            Self::Cast(op) => op.ll(),
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::FNeg => "fneg",
            Self::Freeze => "freeze",
            Self::Select => "select",
            Self::Phi => "phi",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::CmpXchg(_) => "cmpxchg",
            Self::AtomicRmw(_) => "atomicrmw",
            Self::Fence(_) => "fence",
            Self::Gep { .. } => "getelementptr",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector => "shufflevector",
            Self::ExtractValue => "extractvalue",
            Self::InsertValue => "insertvalue",
            Self::VaArg => "va_arg",
            Self::Call(_) => "call",
            Self::LandingPad => "landingpad",
            Self::CatchPad => "catchpad",
            Self::CleanupPad => "cleanuppad",
            Self::Record(_) => "debug record",
            Self::Ret => "ret",
            Self::Br | Self::CondBr => "br",
            Self::Switch => "switch",
            Self::IndirectBr => "indirectbr",
            Self::Invoke(_) => "invoke",
            Self::CallBr(_) => "callbr",
            Self::Resume => "resume",
            Self::Unreachable => "unreachable",
            Self::CatchSwitch { .. } => "catchswitch",
            Self::CatchRet => "catchret",
            Self::CleanupRet => "cleanupret",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub flags: Flags,
    /// `void` if it has no result.
    pub ty: TypeId,
    pub operands: Run,
    /// All but `!dbg`.
    pub attachments: Run,
    /// Its `!dbg`.
    pub location: Option<MdId>,
    /// `None` if numbered.
    pub name: Option<NameId>,
    pub offset: Offset,
}

const _: () = assert!(size_of::<Inst>() <= 48);

#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The function type, in full.
    pub signature: TypeId,
    pub attributes: AttrListId,
    pub calling_conv: CallingConv,
    pub tail: Option<TailKind>,
    pub arg_count: u32,
    /// A stretch of [`Body::bundles`].
    pub bundles: Run,
}

#[derive(Clone, Copy, Debug)]
pub struct Bundle {
    pub tag: TextId,
    pub operand_count: u32,
}

/// A `#dbg_*` record, or the `llvm.dbg.*` call that says the same.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub kind: RecordKind,
    /// The variable, or the label.
    pub variable: MdId,
    /// Empty for a label.
    pub expression: ExprId,
    /// Whether its values are a `!DIArgList`. If not there is one, or none for `!{}` and labels.
    pub is_list: bool,
    pub assignment: Option<Assignment>,
}

/// The rest of a `#dbg_assign`.
#[derive(Clone, Copy, Debug)]
pub struct Assignment {
    pub id: MdId,
    pub address_expression: ExprId,
    /// `false` where the address is `!{}`.
    pub has_address: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Arg {
    pub ty: TypeId,
    pub name: Option<NameId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// A stretch of [`Body::insts`] whose last instruction, and only that, is a terminator.
    pub insts: Run,
    pub name: Option<NameId>,
    pub offset: Offset,
}

/// Blocks and instructions are numbered in source order; the first block is the entry.
#[derive(Clone, Debug, Default)]
pub struct Body<'a> {
    pub args: Vec<Arg>,
    pub blocks: Arena<BlockId, Block>,
    pub insts: Arena<InstId, Inst>,
    pub operands: Vec<Value>,
    pub attachments: Vec<Attachment>,
    pub calls: Arena<CallId, Call>,
    pub bundles: Vec<Bundle>,
    pub records: Arena<RecordId, Record>,
    pub meta_operands: Arena<MetaOperandId, MetaOperand>,
    /// Arguments, blocks and instructions share one namespace.
    pub names: Arena<NameId, Text<'a>>,
}

impl BlockId {
    pub const ENTRY: Self = Self::at(0);
}

impl Body<'_> {
    /// Moves it out of vectors that are to be reused, into ones of just its size.
    pub fn take_exact(&mut self) -> Self {
        Self {
            args: take_exact(&mut self.args),
            blocks: take_exact(&mut self.blocks.items).into(),
            insts: take_exact(&mut self.insts.items).into(),
            operands: take_exact(&mut self.operands),
            attachments: take_exact(&mut self.attachments),
            calls: take_exact(&mut self.calls.items).into(),
            bundles: take_exact(&mut self.bundles),
            records: take_exact(&mut self.records.items).into(),
            meta_operands: take_exact(&mut self.meta_operands.items).into(),
            names: take_exact(&mut self.names.items).into(),
        }
    }

    #[inline]
    pub fn operands(&self, inst: &Inst) -> &[Value] {
        &self.operands[inst.operands.range()]
    }

    /// Every operand, with those that are wrapped as metadata.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let wrapped = self.meta_operands.items.iter_mut().filter_map(|operand| match operand {
            MetaOperand::Local(value) => Some(value),
            MetaOperand::Node(_) => None,
        });
        self.operands.iter_mut().chain(wrapped)
    }

    #[inline]
    pub fn attachments(&self, inst: &Inst) -> &[Attachment] {
        &self.attachments[inst.attachments.range()]
    }

    #[inline]
    pub fn block_insts(&self, block: BlockId) -> impl DoubleEndedIterator<Item = (InstId, &Inst)> {
        let range = self.blocks[block].insts.range();
        let first = range.start;
        self.insts.items[range]
            .iter()
            .enumerate()
            .map(move |(at, inst)| (InstId::new(first + at), inst))
    }

    #[inline]
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = (InstId, &Inst)> {
        self.block_insts(block).take_while(|(_, inst)| matches!(inst.op, Op::Phi))
    }

    /// Each value of a phi, with the predecessor that it comes from.
    pub fn incoming(&self, phi: &Inst) -> impl Iterator<Item = (Value, BlockId)> {
        self.operands(phi).chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        InstId::new(self.blocks[block].insts.range().end - 1)
    }

    /// One block for each edge, so a block may repeat.
    #[inline(always)]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> {
        let terminator = &self.insts[self.terminator(block)];
        let arguments = terminator.op.call().map_or(0, |call| self.calls[call].arg_count as usize);
        self.operands(terminator)[arguments..].iter().filter_map(|value| value.as_block())
    }

    /// The block that holds `inst`, by binary search.
    pub fn block_of(&self, inst: InstId) -> BlockId {
        BlockId::new(self.blocks.items.partition_point(|b| b.insts.range().end <= inst.index()))
    }

    /// The arguments of `inst`, whose operation holds `call`.
    #[inline]
    pub fn call_args(&self, inst: &Inst, call: CallId) -> &[Value] {
        &self.operands(inst)[1..=self.calls[call].arg_count as usize]
    }

    /// The tag and operands of each bundle of `inst`, whose operation holds `call`.
    pub fn call_bundles(
        &self,
        inst: &Inst,
        call: CallId,
    ) -> impl Iterator<Item = (TextId, &[Value])> {
        let call = &self.calls[call];
        let mut rest = &self.operands(inst)[1 + call.arg_count as usize..];
        self.bundles[call.bundles.range()].iter().map(move |bundle| {
            let operands;
            (operands, rest) = rest.split_at(bundle.operand_count as usize);
            (bundle.tag, operands)
        })
    }

    /// The location values of `inst`, whose operation holds `record`, and its address if any.
    #[inline]
    pub fn record_operands(&self, inst: &Inst, record: RecordId) -> (&[Value], Option<Value>) {
        let operands = self.operands(inst);
        match (self.records[record].assignment, operands.split_last()) {
            (Some(Assignment { has_address: true, .. }), Some((&address, values))) => {
                (values, Some(address))
            }
            _ => (operands, None),
        }
    }
}
