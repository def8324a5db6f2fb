//! The rules for calls of intrinsics: their types, constant arguments, and the limits of some.

use rustc_hash::FxHashMap;

use super::{Immediate, Intrinsic, belongs_to_target, targets};
use crate::ir::{
    AttrListId, Body, Call, ConstKind, Global, GlobalId, Inst, MetaOperand, Module, Op, TypeId,
    Value,
};
use crate::vocabulary::AttrKind;
use crate::vocabulary::release::LlvmVersion;

/// What the calls of each `llvm.*` function are held to.
pub struct Declarations(FxHashMap<GlobalId, Rules>);

enum Rules {
    Of(Intrinsic),
    WrongType,
    Unknown,
}

impl Declarations {
    pub fn new(module: &Module<'_>) -> Self {
        let rules = |(id, global): (_, &Global<'_>)| {
            let symbol = global.intrinsic_name()?;
            let fits = |intrinsic: Intrinsic| {
                let signature = module.types.signature(global.value_type);
                signature
                    .is_some_and(|it| intrinsic.scheme().overloads(&module.types, it).is_some())
            };
            let newest = LlvmVersion(*targets::RELEASES.end());
            let rules = match Intrinsic::find(symbol) {
                Some(found) if fits(found) => Rules::Of(found),
                // A target's intrinsics change too often: they are held to the release that is written for.
                Some(_)
                    if !belongs_to_target(symbol)
                        && !Intrinsic::find_in(symbol, newest).is_some_and(fits) =>
                {
                    Rules::WrongType
                }
                _ => Rules::Unknown,
            };
            Some((id, rules))
        };
        Self(module.globals.iter().filter_map(rules).collect())
    }

    /// Checks a call or invoke of an intrinsic, whose arguments already match the call's own type.
    pub fn check_call(
        &self,
        module: &Module<'_>,
        body: &Body<'_>,
        inst: &Inst,
    ) -> Result<(), String> {
        let Some(call) = inst.op.call() else { return Ok(()) };
        let Some(callee) = module.as_global(body.operands(inst)[0]) else { return Ok(()) };
        let Some(rules) = self.0.get(&callee) else { return Ok(()) };
        let (args, Call { attributes, signature, .. }) =
            (body.call_args(inst, call), body.calls[call]);
        let (site, callee) =
            (Site { module, body, args, attributes, result: inst.ty }, &module.globals[callee]);
        let outcome = match *rules {
            _ if callee.value_type != signature => Err("it is declared with another type".into()),
            Rules::Of(found) => {
                site.check_constants(found).and_then(|()| site.check_limits(found.name))
            }
            Rules::WrongType => Err("the intrinsic does not have this type".into()),
            Rules::Unknown => Ok(()),
        };
        outcome.map_err(|reason| format!("invalid call of `{}`: {reason}", callee.name))
    }
}

struct Site<'m, 'a> {
    module: &'m Module<'a>,
    body: &'m Body<'a>,
    args: &'m [Value],
    attributes: AttrListId,
    result: TypeId,
}

impl Site<'_, '_> {
    fn check_constants(&self, intrinsic: Intrinsic) -> Result<(), String> {
        for (index, (param, &arg)) in intrinsic.scheme().params.iter().zip(self.args).enumerate() {
            let wanted = match param.attribute {
                Some((_, keywords @ Immediate::Keyword { prefix, .. }))
                    if keywords.keyword(self.module, self.body, arg).is_none() =>
                {
                    format!("one of the strings `{prefix}*`")
                }
                _ if param.must_be_constant && !self.is_number(arg) => "a constant".into(),
                _ => continue,
            };
            return Err(format!("argument {} must be {wanted}", index + 1));
        }
        Ok(())
    }

    fn check_limits(&self, name: &str) -> Result<(), String> {
        let (holds, rule) = match name {
            "bswap" => {
                let bits = self.module.types.int_bits(self.module.types.scalar(self.result));
                (bits.is_some_and(|bits| bits % 16 == 0), "it takes an even number of bytes")
            }
            "is.fpclass" => (self.int(1) < 1 << 10, "the mask has ten bits"),
            "prefetch" => (
                self.int(1) < 2 && self.int(2) < 4 && self.int(3) < 2,
                "the kind and the cache are 0 or 1, and the locality is 0 to 3",
            ),
            "scmp" | "ucmp" => (
                self.module.types.scalar(self.result) != TypeId::I1 && self.keeps_shape(),
                "the result has the shape of the arguments and at least two bits",
            ),
            "ptrmask" => {
                (self.shape(self.ty(1)) == self.shape(self.result), "the mask has another shape")
            }
            "llrint" | "llround" | "lrint" | "lround" | "masked.gather" | "vp.fpext"
            | "vp.fptosi" | "vp.fptoui" | "vp.fptrunc" | "vp.inttoptr" | "vp.ptrtoint"
            | "vp.sext" | "vp.sitofp" | "vp.trunc" | "vp.uitofp" | "vp.zext" => {
                (self.keeps_shape(), "the result has the shape of the first argument")
            }
            "masked.scatter" => {
                (self.shape(self.ty(0)) == self.shape(self.ty(1)), "each value takes one address")
            }
            "vector.extract" | "vector.insert" => {
                let (part, whole, position) = match name {
                    "vector.extract" => (self.result, self.ty(0), self.int(1)),
                    _ => (self.ty(1), self.result, self.int(2)),
                };
                (self.is_subvector(part, whole, position), "the part does not fit the vector")
            }
            "get.active.lane.mask" => {
                (self.module.types.scalar(self.result) == TypeId::I1, "the result is a mask")
            }
            "matrix.transpose" => (self.is_matrix(self.result, 1, 2), MATRIX_SIZE),
            "matrix.column.major.load" => (self.is_matrix(self.result, 3, 4), MATRIX_SIZE),
            "matrix.column.major.store" => (self.is_matrix(self.ty(0), 4, 5), MATRIX_SIZE),
            "matrix.multiply" => {
                let shapes = [(self.ty(0), 2, 3), (self.ty(1), 3, 4), (self.result, 2, 4)];
                (
                    shapes.iter().all(|&(ty, rows, columns)| self.is_matrix(ty, rows, columns)),
                    MATRIX_SIZE,
                )
            }
            "lifetime.end" | "lifetime.start" => {
                (is_slot_or_poison(self.module, self.body, self.args[0]), "it takes an `alloca`")
            }
            "threadlocal.address" => {
                let global = self.module.as_global(self.args[0]).map(|id| &self.module.globals[id]);
                let is_local = global.is_some_and(|it| it.properties.thread_local.is_some());
                (is_local, "it takes a thread-local global")
            }
            "experimental.get.vector.length" => (self.int(1) as i32 > 0, "the factor is positive"),
            "aarch64.ldaxr"
            | "aarch64.ldxr"
            | "arm.ldaex"
            | "arm.ldrex"
            | "preserve.array.access.index"
            | "preserve.struct.access.index" => (self.has_element_type(0), ELEMENT_TYPE),
            "aarch64.stlxr" | "aarch64.stxr" | "arm.stlex" | "arm.strex" => {
                (self.has_element_type(1), ELEMENT_TYPE)
            }
            "experimental.gc.statepoint" => (self.has_element_type(2), ELEMENT_TYPE),
            _ => return Ok(()),
        };
        if holds { Ok(()) } else { Err(rule.into()) }
    }

    fn ty(&self, index: usize) -> TypeId {
        self.module.type_of(self.body, self.args[index])
    }

    fn int(&self, index: usize) -> u64 {
        self.module.as_int(self.args[index]).unwrap_or(0)
    }

    fn has_element_type(&self, index: usize) -> bool {
        let attributes = &self.module.attributes;
        attributes.has(attributes[self.attributes].param(index), AttrKind::ElementType)
    }

    fn is_number(&self, value: Value) -> bool {
        value.as_const().is_some_and(|constant| {
            matches!(self.module.constants[constant].kind, ConstKind::Int(_) | ConstKind::Float(_))
        })
    }

    fn shape(&self, ty: TypeId) -> Option<(u64, bool)> {
        self.module.types.vector_shape(ty).map(|(len, scalable)| (len.into(), scalable))
    }

    fn keeps_shape(&self) -> bool {
        self.shape(self.ty(0)) == self.shape(self.result)
    }

    fn is_subvector(&self, part: TypeId, whole: TypeId, position: u64) -> bool {
        let (Some((len, scalable)), Some((whole_len, whole_scalable))) =
            (self.shape(part), self.shape(whole))
        else {
            return false;
        };
        self.module.types.scalar(part) == self.module.types.scalar(whole)
            && position.checked_rem(len) == Some(0)
            && (scalable != whole_scalable || position.saturating_add(len) <= whole_len)
    }

    fn is_matrix(&self, ty: TypeId, rows: usize, columns: usize) -> bool {
        self.shape(ty) == Some((self.int(rows) * self.int(columns), false))
    }
}

const ELEMENT_TYPE: &str = "its pointer needs `elementtype`";
const MATRIX_SIZE: &str = "a matrix has as many elements as its rows times its columns";

pub(super) fn is_slot_or_poison(module: &Module<'_>, body: &Body<'_>, value: Value) -> bool {
    match value {
        Value::Inst(inst) => matches!(body.insts[inst].op, Op::Alloca { .. }),
        Value::Const(constant) => module.constants[constant].kind == ConstKind::Poison,
        _ => false,
    }
}

impl Immediate {
    /// The keyword that the metadata argument `arg` stands for, with its number.
    pub fn keyword(
        self,
        module: &Module<'_>,
        body: &Body<'_>,
        arg: Value,
    ) -> Option<(&'static str, u8)> {
        let (Self::Keyword { prefix, cases }, Value::Meta(operand)) = (self, arg) else {
            return None;
        };
        let MetaOperand::Node(value) = body.meta_operands[operand] else { return None };
        let word = module.md_text(value)?.strip_prefix(prefix.as_bytes())?;
        cases.iter().copied().find(|(case, _)| case.as_bytes() == word)
    }
}
