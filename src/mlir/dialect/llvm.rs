//! The operations of the LLVM dialect, other than those for intrinsics.

use super::Step::{
    Attributes, Bare, Flag, FunctionType, Glued, If, KeyedAttributes, Name, Operand, Operands,
    Quoted, Region, Since, Successor, Type, Value,
};
use super::{
    ATTRIBUTES, Absent, COLON, COMMA, CONVENTIONS, FAST_MATH, GEP_WRAP, Key as K, LINKAGES,
    ORDERINGS, OVERFLOW, Odd, RESULT, Row, Rule, Slot, Step, TAIL_KINDS, UNNAMED_ADDRS,
    VISIBILITIES, WRAPPED_OVERFLOW, slot, text,
};
use crate::arena::Run;
use crate::mlir::op::{Attr, TypeId};
use crate::vocabulary::release::MlirVersion::{V19, V20, V21, V22, V23};
use crate::vocabulary::{BinaryOp, CastOp};

/// Rows are `STATIC = Opcode "name" row`; after `@`, a function finds the row of each case of a
/// vocabulary.
macro_rules! operations {
    (
        $($row:ident = $code:ident $name:literal $value:expr;)*
        $(@ $group:ident($wrapper:ident: $words:ident) {
            $($member:ident = $case:ident $member_name:literal $member_value:expr;)*
        })*
    ) => {
        /// Tells rows apart.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode {
            $($code,)*
            $($wrapper($words),)*
            /// Stands for a call of an intrinsic, other than a debug record.
            Intrinsic,
            /// Stands for nothing in LLVM IR.
            Other,
        }

        $(pub static $row: Row = $value.named($name, Opcode::$code);)*
        $(
            $(pub static $member: Row = $member_value.named($member_name, Opcode::$wrapper($words::$case));)*

            #[inline]
            pub fn $group(op: $words) -> &'static Row {
                match op { $($words::$case => &$member),* }
            }
        )*
        pub(super) static ROWS: &[&Row] = &[$(&$row,)* $($(&$member,)*)*];
    };
}

const NONE: Run = Run { first: 0, len: 0 };
const OPEN: Step = text("(");
const CLOSE: Step = text(")");
const EQUALS: Step = text(" =");
const RESULT_TYPE: Step = Type(&[RESULT]);

pub(super) const FAST: Slot = slot(K::FastMath).or(Attr::Case(&FAST_MATH, 0));
pub(super) const BUNDLE_SIZES: Slot =
    slot(K::BundleSizes).since(V20).or(Attr::Ints(NONE, TypeId::I32));
pub(super) const BUNDLE_TAGS: Slot = slot(K::BundleTags).since(V20);
const ARG_ATTRS: Slot = slot(K::ArgAttrs).since(V21);
const RES_ATTRS: Slot = slot(K::ResAttrs).since(V21);
const SEGMENTS: Slot = slot(K::Segments).derived(Absent::Segments);
const CCONV: Slot = slot(K::CConv).or(Attr::Case(&CONVENTIONS, 0));
const ORDERING: Slot = slot(K::Ordering).or(Attr::Case(&ORDERINGS, 0));
const OLD_WRAPS: Slot = slot(K::WrappedOverflow).until(V20).or(Attr::Case(&WRAPPED_OVERFLOW, 0));
const EXPRESSION: Slot = slot(K::LocationExpr).or(Attr::Expression(NONE));
const WRAPS: Slot = slot(K::Overflow).since(V21).or(Attr::Case(&OVERFLOW, 0));
const LINKAGE: Slot = slot(K::Linkage).or(Attr::Case(&LINKAGES, 0));
const VISIBILITY: Slot = slot(K::Visibility).or(Attr::Case(&VISIBILITIES, 0));
const UNNAMED_ADDR: Slot = slot(K::UnnamedAddr).or(Attr::Case(&UNNAMED_ADDRS, 0));

/// The slots of an operation that accesses memory.
macro_rules! accessing {
    ($($slot:expr),* $(,)?) => {
        &[$($slot,)* slot(K::AccessGroups), slot(K::AliasScopes), slot(K::NoaliasScopes), slot(K::Tbaa)]
    };
}
pub(super) use accessing;

const IF_WRAPS: Step =
    If(K::Overflow, &[text(" overflow"), text("<"), Bare(K::Overflow), text(">")]);
const IF_WRAPPED: Step =
    If(K::WrappedOverflow, &[text(" overflow"), text("<"), Bare(K::WrappedOverflow), text(">")]);
const OVERFLOWS: Step = Since(V21, &[IF_WRAPS], &[IF_WRAPPED]);
const VOLATILE: Step = Flag(K::Volatile, "volatile");
const SYNC_SCOPE: Step = If(K::SyncScope, &[text(" syncscope"), OPEN, Value(K::SyncScope), CLOSE]);
const ATOMIC: Step = If(K::Ordering, &[text(" atomic"), SYNC_SCOPE, Bare(K::Ordering)]);
const INVARIANT_GROUP: Step = Flag(K::InvariantGroup, "invariant_group");
const DEREFERENCEABLE: Step =
    If(K::Dereferenceable, &[text(" dereferenceable"), Glued(K::Dereferenceable)]);
const IF_CCONV: Step = If(K::CConv, &[Bare(K::CConv)]);
const VARARG: Step = If(K::VarCalleeType, &[text(" vararg"), OPEN, Value(K::VarCalleeType), CLOSE]);
const CALLEE: Step = Step::Odd(Odd::Callee);
pub(super) const BUNDLES: Step = Step::Odd(Odd::Bundles);
const CALL_ATTRIBUTES: Step = Attributes(&[K::ArgAttrs, K::ResAttrs]);
const CALL_TYPE: Step = Step::Odd(Odd::CallType);
const IF_LINKAGE: Step = If(K::Linkage, &[Bare(K::Linkage)]);
const IF_VISIBILITY: Step = If(K::Visibility, &[Bare(K::Visibility)]);
const IF_UNNAMED_ADDR: Step = If(K::UnnamedAddr, &[Bare(K::UnnamedAddr)]);
/// Earlier, the keyword has another place, and the dictionary serves as well.
const THREAD_LOCAL: Step = Since(V21, &[Flag(K::ThreadLocal, "thread_local")], &[]);
const IN_COMDAT: Step = If(K::Comdat, &[text(" comdat"), OPEN, Value(K::Comdat), CLOSE]);

pub(super) const NULLARY: Row = Row::custom(&[ATTRIBUTES, COLON, RESULT_TYPE]);
const PLAIN: Row =
    Row::custom(&[Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[0, 1, RESULT])]);
const FLOATING: Row = PLAIN.with(&[FAST]);
const CAST: Row =
    Row::custom(&[Operand(0), ATTRIBUTES, COLON, Type(&[0]), text(" to"), RESULT_TYPE]);
const UNARY: Row = Row::custom(&[Operand(0), ATTRIBUTES, COLON, Type(&[0, RESULT])]);

#[rustfmt::skip]
const WRAPPING: Row = Row::custom(&[
    Operand(0), COMMA, Operand(1), OVERFLOWS, ATTRIBUTES, COLON, Type(&[0, 1, RESULT]),
]).with(&[WRAPS, OLD_WRAPS]);
#[rustfmt::skip]
const EXACT: Row = Row::custom(&[
    Flag(K::IsExact, "exact"), Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[0, 1, RESULT]),
]).with(&[slot(K::IsExact).since(V20)]);
#[rustfmt::skip]
const NON_NEGATIVE: Row = Row::custom(&[
    Flag(K::NonNeg, "nneg"), Operand(0), ATTRIBUTES, COLON, Type(&[0]), text(" to"), RESULT_TYPE,
]).with(&[slot(K::NonNeg).since(V20)]);
#[rustfmt::skip]
const FLOAT_CAST: Row = Row::custom(&[
    Operand(0), If(K::FastMath, &[text(" fastmath"), text("<"), Bare(K::FastMath), text(">")]), ATTRIBUTES, COLON,
    Type(&[0]), text(" to"), RESULT_TYPE,
]).with(&[FAST.since(V23)]);
#[rustfmt::skip]
const DEBUG_RECORD: Row = Row::custom(&[
    Bare(K::VarInfo), If(K::LocationExpr, &[Value(K::LocationExpr)]), EQUALS, Operand(0), COLON, Type(&[0]), ATTRIBUTES,
]).with(&[slot(K::VarInfo), EXPRESSION]);

/// Before MLIR 21, the lists are in the dictionary.
macro_rules! structors {
    ($word:literal, $key:expr) => {
        Row::custom(&[
            Since(
                V21,
                &[
                    text($word),
                    EQUALS,
                    Value($key),
                    COMMA,
                    text(" priorities"),
                    EQUALS,
                    Value(K::Priorities),
                    COMMA,
                    text(" data"),
                    EQUALS,
                    Value(K::Data),
                ],
                &[],
            ),
            ATTRIBUTES,
        ])
        .with(&[slot($key), slot(K::Priorities), slot(K::Data).since(V21)])
    };
}

operations! {
    // A printer writes the module's region piece by piece, so its syntax ends before that.
    MODULE = Module "builtin.module" Row::custom(&[If(K::SymName, &[Name]), KeyedAttributes])
        .with(&[slot(K::SymName), slot(K::SymVisibility)]);

    // What stands directly in a module.
    FUNC = Func "llvm.func" Row::custom(&[
        IF_LINKAGE, IF_VISIBILITY, IF_UNNAMED_ADDR, IF_CCONV, Name, Step::Odd(Odd::Signature),
        Step::Odd(Odd::VScaleRange), IN_COMDAT, KeyedAttributes, Region(0),
    ]).with(&[
        slot(K::SymName), slot(K::SymVisibility), slot(K::FunctionType), LINKAGE, VISIBILITY, UNNAMED_ADDR, CCONV,
        slot(K::DsoLocal), slot(K::Comdat), slot(K::Section), slot(K::Alignment), slot(K::Personality),
        slot(K::GarbageCollector), slot(K::Passthrough), slot(K::ArgAttrs), slot(K::ResAttrs), slot(K::EntryCount),
        slot(K::SubGroupSize).since(V20), slot(K::VecTypeHint).since(V20), slot(K::WorkGroupSize).since(V20),
        slot(K::WorkGroupSizeHint).since(V20),
    ]);
    GLOBAL = Global "llvm.mlir.global" Row::custom(&[
        IF_LINKAGE, IF_VISIBILITY, THREAD_LOCAL, IF_UNNAMED_ADDR, Flag(K::Constant, "constant"), Name,
        Step::Odd(Odd::InitialValue), IN_COMDAT, Attributes(&[K::GlobalType]), Step::Odd(Odd::GlobalType), Region(0),
    ]).with(&[
        slot(K::SymName), slot(K::GlobalType), slot(K::Value), slot(K::Constant), LINKAGE, VISIBILITY, UNNAMED_ADDR,
        slot(K::ThreadLocal), slot(K::DsoLocal), slot(K::Comdat), slot(K::Section), slot(K::Alignment),
        slot(K::AddrSpace).or_shown(Attr::Int(0, TypeId::I32)), slot(K::ExternallyInitialized).since(V20),
        slot(K::DbgExpr).until(V19), slot(K::DbgExprs).since(V20), slot(K::TargetAttrs).since(V22),
    ]);
    ALIAS = Alias "llvm.mlir.alias" Row::custom(&[
        IF_LINKAGE, IF_VISIBILITY, THREAD_LOCAL, IF_UNNAMED_ADDR, Name, Attributes(&[K::AliasType]), COLON,
        Value(K::AliasType), Region(0),
    ]).since(V21).with(&[
        slot(K::SymName), slot(K::AliasType), LINKAGE, VISIBILITY, UNNAMED_ADDR, slot(K::ThreadLocal), slot(K::DsoLocal),
    ]);
    IFUNC = IFunc "llvm.mlir.ifunc" Row::custom(&[
        IF_LINKAGE, IF_VISIBILITY, IF_UNNAMED_ADDR, Name, COLON, Value(K::IFuncType), COMMA, Value(K::ResolverType),
        Value(K::Resolver), ATTRIBUTES,
    ]).since(V22).with(&[
        slot(K::SymName), slot(K::IFuncType), slot(K::Resolver), slot(K::ResolverType), LINKAGE, VISIBILITY,
        UNNAMED_ADDR, slot(K::DsoLocal), slot(K::AddressSpace).or(Attr::Int(0, TypeId::I32)),
    ]);
    CTORS = Ctors "llvm.mlir.global_ctors" structors!(" ctors", K::Ctors);
    DTORS = Dtors "llvm.mlir.global_dtors" structors!(" dtors", K::Dtors);
    COMDAT = Comdat "llvm.comdat" Row::custom(&[Name, Region(0), ATTRIBUTES]).with(&[slot(K::SymName)]);
    COMDAT_SELECTOR = ComdatSelector "llvm.comdat_selector" Row::custom(&[Name, Bare(K::ComdatKind), ATTRIBUTES])
        .with(&[slot(K::SymName), slot(K::ComdatKind)]);
    LINKER_OPTIONS = LinkerOptions "llvm.linker_options" Row::custom(&[Value(K::LinkerOptions), ATTRIBUTES])
        .with(&[slot(K::LinkerOptions)]);
    NAMED_METADATA = NamedMetadata "llvm.named_metadata" Row::custom(&[Value(K::MetadataName), Value(K::Nodes), ATTRIBUTES])
        .since(V23).with(&[slot(K::MetadataName), slot(K::Nodes)]);
    MODULE_FLAGS = ModuleFlags "llvm.module_flags" Row::custom(&[Value(K::ModuleFlags), ATTRIBUTES])
        .since(V21).with(&[slot(K::ModuleFlags)]);

    // Constants.
    CONSTANT = Constant "llvm.mlir.constant" Row::custom(&[OPEN, Value(K::Value), CLOSE, ATTRIBUTES, COLON, RESULT_TYPE])
        .with(&[slot(K::Value)]);
    ZERO = Zero "llvm.mlir.zero" NULLARY;
    UNDEF = Undef "llvm.mlir.undef" NULLARY;
    POISON = Poison "llvm.mlir.poison" NULLARY;
    NONE_TOKEN = NoneToken "llvm.mlir.none" NULLARY;
    ADDRESS_OF = AddressOf "llvm.mlir.addressof" Row::custom(&[Value(K::GlobalName), ATTRIBUTES, COLON, RESULT_TYPE])
        .with(&[slot(K::GlobalName)]);
    DSO_LOCAL_EQUIVALENT = DsoLocalEquivalent "llvm.dso_local_equivalent"
        Row::custom(&[Value(K::FunctionName), ATTRIBUTES, COLON, RESULT_TYPE]).since(V21).with(&[slot(K::FunctionName)]);
    BLOCK_ADDRESS = BlockAddress "llvm.blockaddress" Row::custom(&[Bare(K::BlockAddr), ATTRIBUTES, COLON, RESULT_TYPE])
        .since(V21).with(&[slot(K::BlockAddr)]);
    BLOCK_TAG = BlockTag "llvm.blocktag" Row::custom(&[Bare(K::Tag), ATTRIBUTES]).since(V21).with(&[slot(K::Tag)]);

    // Values.
    ICMP = ICmp "llvm.icmp" Row::custom(&[Quoted(K::IntPredicate), Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[0, 1])])
        .with(&[slot(K::IntPredicate)]).implying(&[(RESULT, Rule::BoolLike(0))]);
    FCMP = FCmp "llvm.fcmp" Row::custom(&[Quoted(K::FloatPredicate), Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[0, 1])])
        .with(&[slot(K::FloatPredicate), FAST]).implying(&[(RESULT, Rule::BoolLike(0))]);
    FNEG = FNeg "llvm.fneg" UNARY.with(&[FAST]);
    FREEZE = Freeze "llvm.freeze" UNARY;
    SELECT = Select "llvm.select" Row::custom(&[
        Operand(0), COMMA, Operand(1), COMMA, Operand(2), ATTRIBUTES, COLON, Type(&[0]), COMMA, Type(&[1, 2, RESULT]),
    ]).with(&[FAST]);
    EXTRACT_ELEMENT = ExtractElement "llvm.extractelement" Row::custom(&[
        Operand(0), text("["), Operand(1), COLON, Type(&[1]), text("]"), ATTRIBUTES, COLON, Type(&[0]),
    ]).implying(&[(RESULT, Rule::ElementOf(0))]);
    INSERT_ELEMENT = InsertElement "llvm.insertelement" Row::custom(&[
        Operand(1), COMMA, Operand(0), text("["), Operand(2), COLON, Type(&[2]), text("]"), ATTRIBUTES, COLON,
        Type(&[0, RESULT]),
    ]).implying(&[(1, Rule::ElementOf(0))]);
    SHUFFLE_VECTOR = ShuffleVector "llvm.shufflevector"
        Row::custom(&[Operand(0), COMMA, Operand(1), Bare(K::Mask), ATTRIBUTES, COLON, Type(&[0, 1])])
        .with(&[slot(K::Mask)]).implying(&[(RESULT, Rule::Shuffled(0))]);
    EXTRACT_VALUE = ExtractValue "llvm.extractvalue" Row::custom(&[Operand(0), Glued(K::Position), ATTRIBUTES, COLON, Type(&[0])])
        .with(&[slot(K::Position)]).implying(&[(RESULT, Rule::MemberOf(0))]);
    INSERT_VALUE = InsertValue "llvm.insertvalue"
        Row::custom(&[Operand(1), COMMA, Operand(0), Glued(K::Position), ATTRIBUTES, COLON, Type(&[0, RESULT])])
        .with(&[slot(K::Position)]).implying(&[(1, Rule::MemberOf(0))]);

    // Memory.
    ALLOCA = Alloca "llvm.alloca" Row::custom(&[
        Flag(K::InAlloca, "inalloca"), Operand(0), text(" x"), Value(K::ElemType), ATTRIBUTES, COLON, FunctionType,
    ]).with(&[slot(K::InAlloca), slot(K::ElemType), slot(K::Alignment)]);
    LOAD = Load "llvm.load" Row::custom(&[
        VOLATILE, Operand(0), ATOMIC, Flag(K::Invariant, "invariant"), INVARIANT_GROUP, DEREFERENCEABLE, ATTRIBUTES,
        COLON, Type(&[0]), text(" ->"), RESULT_TYPE,
    ]).with(accessing![
        slot(K::Volatile), slot(K::Alignment), ORDERING, slot(K::SyncScope), slot(K::Nontemporal), slot(K::Invariant),
        slot(K::InvariantGroup).since(V20), slot(K::Dereferenceable).since(V21),
    ]);
    STORE = Store "llvm.store" Row::custom(&[
        VOLATILE, Operand(0), COMMA, Operand(1), ATOMIC, INVARIANT_GROUP, ATTRIBUTES, COLON, Type(&[0]), COMMA, Type(&[1]),
    ]).with(accessing![
        slot(K::Volatile), slot(K::Alignment), ORDERING, slot(K::SyncScope), slot(K::Nontemporal),
        slot(K::InvariantGroup).since(V20),
    ]);
    CMPXCHG = CmpXchg "llvm.cmpxchg" Row::custom(&[
        Flag(K::Weak, "weak"), VOLATILE, Operand(0), COMMA, Operand(1), COMMA, Operand(2), SYNC_SCOPE,
        Bare(K::SuccessOrdering), Bare(K::FailureOrdering), ATTRIBUTES, COLON, Type(&[0]), COMMA, Type(&[1, 2]),
    ]).with(accessing![
        slot(K::Weak), slot(K::Volatile), slot(K::Alignment), slot(K::SuccessOrdering), slot(K::FailureOrdering),
        slot(K::SyncScope),
    ]).implying(&[(RESULT, Rule::WithBool(1))]);
    ATOMIC_RMW = AtomicRmw "llvm.atomicrmw" Row::custom(&[
        VOLATILE, Bare(K::BinOp), Operand(0), COMMA, Operand(1), SYNC_SCOPE, Bare(K::Ordering), ATTRIBUTES, COLON,
        Type(&[0]), COMMA, Type(&[1, RESULT]),
    ]).with(accessing![slot(K::Volatile), slot(K::BinOp), slot(K::Alignment), slot(K::Ordering), slot(K::SyncScope)]);
    FENCE = Fence "llvm.fence" Row::custom(&[SYNC_SCOPE, Bare(K::Ordering), ATTRIBUTES])
        .with(&[slot(K::Ordering), slot(K::SyncScope)]);
    GEP = Gep "llvm.getelementptr" Row::custom(&[
        Since(V21, &[If(K::NoWrap, &[Bare(K::NoWrap)])], &[Flag(K::Inbounds, "inbounds")]), Operand(0),
        Step::Odd(Odd::Indices), Attributes(&[K::ElemType]), COLON, FunctionType, COMMA, Value(K::ElemType),
    ]).with(&[
        slot(K::NoWrap).since(V21).or(Attr::Case(&GEP_WRAP, 0)), slot(K::Inbounds).until(V20), slot(K::Indices),
        slot(K::ElemType),
    ]);
    VA_ARG = VaArg "llvm.va_arg" Row::custom(&[Operand(0), ATTRIBUTES, COLON, FunctionType]).since(V20);

    // Calls.
    CALL = Call "llvm.call" Row::custom(&[
        IF_CCONV, If(K::TailCallKind, &[Bare(K::TailCallKind)]), CALLEE, VARARG, BUNDLES, CALL_ATTRIBUTES, COLON, CALL_TYPE,
    ]).with(accessing![
        FAST, slot(K::Callee), CCONV, slot(K::TailCallKind).or(Attr::Case(&TAIL_KINDS, 0)), slot(K::VarCalleeType),
        BUNDLE_SIZES, BUNDLE_TAGS, ARG_ATTRS, RES_ATTRS, SEGMENTS.since(V20), slot(K::BranchWeights).until(V20),
    ]);
    INVOKE = Invoke "llvm.invoke" Row::custom(&[
        IF_CCONV, CALLEE, text(" to"), Successor(0), text(" unwind"), Successor(1), VARARG, BUNDLES, CALL_ATTRIBUTES,
        COLON, CALL_TYPE,
    ]).with(&[
        slot(K::Callee), CCONV, slot(K::VarCalleeType), BUNDLE_SIZES, BUNDLE_TAGS, ARG_ATTRS, RES_ATTRS, SEGMENTS,
        slot(K::BranchWeights),
    ]);
    CALL_INTRINSIC = CallIntrinsic "llvm.call_intrinsic" Row::custom(&[
        CALLEE, BUNDLES, Since(V21, &[CALL_ATTRIBUTES, COLON, CALL_TYPE], &[COLON, CALL_TYPE, ATTRIBUTES]),
    ]).with(&[FAST, slot(K::Intrin), BUNDLE_SIZES, BUNDLE_TAGS, ARG_ATTRS, RES_ATTRS, SEGMENTS.since(V20)]);
    INLINE_ASM = InlineAsm "llvm.inline_asm" Row::custom(&[
        Flag(K::HasSideEffects, "has_side_effects"), Flag(K::IsAlignStack, "is_align_stack"),
        If(K::AsmTailKind, &[text(" tail_call_kind"), EQUALS, text(" <"), Bare(K::AsmTailKind), text(">")]),
        If(K::AsmDialect, &[text(" asm_dialect"), EQUALS, Bare(K::AsmDialect)]),
        If(K::OperandAttrs, &[text(" operand_attrs"), EQUALS, Value(K::OperandAttrs)]),
        Attributes(&[K::AsmString, K::Constraints]), Value(K::AsmString), COMMA, Value(K::Constraints), Operands, COLON,
        FunctionType,
    ]).with(&[
        slot(K::AsmString), slot(K::Constraints), slot(K::HasSideEffects), slot(K::IsAlignStack), slot(K::AsmDialect),
        slot(K::OperandAttrs), slot(K::AsmTailKind).since(V21).or(Attr::Case(&TAIL_KINDS, 0)),
    ]);
    LANDING_PAD = LandingPad "llvm.landingpad"
        Row::custom(&[Flag(K::Cleanup, "cleanup"), Step::Odd(Odd::Clauses), ATTRIBUTES, COLON, RESULT_TYPE])
        .with(&[slot(K::Cleanup)]);
    DBG_VALUE = DbgValue "llvm.intr.dbg.value" DEBUG_RECORD;
    DBG_DECLARE = DbgDeclare "llvm.intr.dbg.declare" DEBUG_RECORD;
    DBG_LABEL = DbgLabel "llvm.intr.dbg.label" Row::custom(&[Bare(K::Label), ATTRIBUTES]).with(&[slot(K::Label)]);

    // Terminators.
    RETURN = Return "llvm.return" Row::custom(&[ATTRIBUTES, Step::Odd(Odd::TypedOperands)]);
    BR = Br "llvm.br" Row::custom(&[Successor(0), ATTRIBUTES]).with(&[slot(K::LoopAnnotation)]);
    COND_BR = CondBr "llvm.cond_br" Row::custom(&[
        Operand(0), If(K::BranchWeights, &[text(" weights"), OPEN, Bare(K::BranchWeights), CLOSE]), COMMA, Successor(0),
        COMMA, Successor(1), ATTRIBUTES,
    ]).with(&[slot(K::BranchWeights), slot(K::LoopAnnotation), SEGMENTS]).implying(&[(0, Rule::Is(TypeId::I1))]);
    SWITCH = Switch "llvm.switch"
        Row::custom(&[Operand(0), COLON, Type(&[0]), COMMA, Successor(0), Step::Odd(Odd::Cases), ATTRIBUTES]).with(&[
        slot(K::CaseValues), slot(K::CaseSegments).derived(Absent::SuccessorSegments(1)), slot(K::BranchWeights), SEGMENTS,
    ]);
    INDIRECT_BR = IndirectBr "llvm.indirectbr"
        Row::custom(&[Operand(0), COLON, Type(&[0]), COMMA, Step::Odd(Odd::Targets), ATTRIBUTES])
        .since(V21).with(&[slot(K::TargetSegments).derived(Absent::SuccessorSegments(0))]);
    RESUME = Resume "llvm.resume" Row::custom(&[Operand(0), ATTRIBUTES, COLON, Type(&[0])]);
    UNREACHABLE = Unreachable "llvm.unreachable" Row::custom(&[ATTRIBUTES]);

    @ binary(Binary: BinaryOp) {
        ADD = Add "llvm.add" WRAPPING;
        SUB = Sub "llvm.sub" WRAPPING;
        MUL = Mul "llvm.mul" WRAPPING;
        SHL = Shl "llvm.shl" WRAPPING;
        UDIV = UDiv "llvm.udiv" EXACT;
        SDIV = SDiv "llvm.sdiv" EXACT;
        LSHR = LShr "llvm.lshr" EXACT;
        ASHR = AShr "llvm.ashr" EXACT;
        UREM = URem "llvm.urem" PLAIN;
        SREM = SRem "llvm.srem" PLAIN;
        AND = And "llvm.and" PLAIN;
        XOR = Xor "llvm.xor" PLAIN;
        OR = Or "llvm.or" Row::custom(&[
            Flag(K::IsDisjoint, "disjoint"), Operand(0), COMMA, Operand(1), ATTRIBUTES, COLON, Type(&[0, 1, RESULT]),
        ]).with(&[slot(K::IsDisjoint).since(V20)]);
        FADD = FAdd "llvm.fadd" FLOATING;
        FSUB = FSub "llvm.fsub" FLOATING;
        FMUL = FMul "llvm.fmul" FLOATING;
        FDIV = FDiv "llvm.fdiv" FLOATING;
        FREM = FRem "llvm.frem" FLOATING;
    }

    @ cast(Cast: CastOp) {
        TRUNC = Trunc "llvm.trunc"
            Row::custom(&[Operand(0), OVERFLOWS, ATTRIBUTES, COLON, Type(&[0]), text(" to"), RESULT_TYPE]).with(&[WRAPS, OLD_WRAPS.since(V20)]);
        ZEXT = ZExt "llvm.zext" NON_NEGATIVE;
        SEXT = SExt "llvm.sext" CAST;
        FPTRUNC = FpTrunc "llvm.fptrunc" FLOAT_CAST;
        FPEXT = FpExt "llvm.fpext" FLOAT_CAST;
        FPTOUI = FpToUi "llvm.fptoui" CAST;
        FPTOSI = FpToSi "llvm.fptosi" CAST;
        UITOFP = UiToFp "llvm.uitofp" NON_NEGATIVE;
        SITOFP = SiToFp "llvm.sitofp" CAST;
        PTRTOINT = PtrToInt "llvm.ptrtoint" CAST;
        PTRTOADDR = PtrToAddr "llvm.ptrtoaddr" CAST.since(V23);
        INTTOPTR = IntToPtr "llvm.inttoptr"
            Row::custom(&[Operand(0), DEREFERENCEABLE, ATTRIBUTES, COLON, Type(&[0]), text(" to"), RESULT_TYPE])
            .with(&[slot(K::Dereferenceable).since(V21)]);
        BITCAST = BitCast "llvm.bitcast" CAST;
        ADDRSPACECAST = AddrSpaceCast "llvm.addrspacecast" CAST;
    }
}
