//! Everything that has no form as it stands, for a translation that lowers nothing.

use rustc_hash::FxHashSet;

use super::code::Checker;
use super::{Tables, in_header};
use crate::diag::Findings;
use crate::ir::fold::is_finer_than_double;
use crate::ir::{
    Body, ConstId, ConstKind, Constant, GlobalId, Inst, InstId, Module, Op, Type, TypeId,
};
use crate::legalize::context::Context;
use crate::legalize::survey::unusual_functions;
use crate::options::Options;
use crate::parallel;
use crate::vocabulary::{BinaryOp, CastOp, FloatKind};

pub struct Formless {
    tables: Tables,
    globals: FxHashSet<GlobalId>,
    instructions: FxHashSet<(GlobalId, InstId)>,
}

impl Formless {
    /// Does not change the module.
    pub fn find(module: &mut Module<'_>, options: &Options) -> Self {
        let mut findings = Findings::default();
        let cx = Context::new(module, options, &mut findings);
        let (tables, module) = (Tables::new(&cx), &*cx.module);
        let is_formless = |&id: &GlobalId| {
            module.globals[id].function().is_none() && in_header(&cx, &tables, id).is_some()
        };
        let globals = module.globals.ids().filter(is_formless).collect();
        let checker = Checker::new(&cx, &tables);
        let functions = unusual_functions(&cx, &tables);
        let found = parallel::flat_map(functions.len(), &|batch| {
            let bodies =
                functions[batch].iter().filter_map(|&id| Some((id, module.globals[id].body()?)));
            bodies.flat_map(|it| in_body(&checker, it)).collect()
        });
        let instructions = found.into_iter().collect();
        Self { tables, globals, instructions }
    }

    /// Whether `ty` is or holds such a type.
    pub fn has_type(&self, ty: TypeId) -> bool {
        self.tables.of_type(ty).is_some()
    }

    #[inline]
    pub fn has_constant(&self, id: ConstId) -> bool {
        self.tables.of_constant(id).is_some()
    }

    pub fn has_addressed_blocks(&self, function: GlobalId) -> bool {
        self.tables.addressed.are_in(function)
    }

    /// A function's own operation always has a form.
    #[inline]
    pub fn has_global(&self, id: GlobalId) -> bool {
        !self.globals.is_empty() && self.globals.contains(&id)
    }

    #[inline]
    pub fn has_instruction(&self, function: GlobalId, id: InstId) -> bool {
        !self.instructions.is_empty() && self.instructions.contains(&(function, id))
    }
}

fn in_body(
    checker: &Checker<'_, '_, '_>,
    (function, body): (GlobalId, &Body<'_>),
) -> Vec<(GlobalId, InstId)> {
    let mut exception_type = None;
    let is_at_fault = |(_, inst): &(InstId, &Inst)| {
        checker.instruction(function, body, inst, &mut exception_type).is_some()
    };
    let mut found = Vec::from_iter(body.insts.iter().filter(is_at_fault).map(|(id, _)| id));
    // MLIR wants its own landing pad behind each of its own invokes.
    let is_pad =
        |op| matches!(op, Op::LandingPad | Op::CleanupPad | Op::CatchSwitch { .. } | Op::Resume);
    if found.iter().any(|&id| is_pad(body.insts[id].op)) {
        let unwinds = |op| is_pad(op) || matches!(op, Op::Invoke(_));
        found.extend(body.insts.iter().filter(|(_, inst)| unwinds(inst.op)).map(|(id, _)| id));
    }
    found.into_iter().map(|id| (function, id)).collect()
}

/// Whether `constant` has only a form that may come back as another constant.
pub fn changes_shape(module: &Module<'_>, constant: &Constant<'_>) -> bool {
    use {BinaryOp::*, CastOp::*};
    match &constant.kind {
        &ConstKind::Float([low, high]) => {
            let bits = u128::from(high) << 64 | u128::from(low);
            // MLIR may print any finite number in decimal, and then reads it as a `double`.
            matches!(module.types[constant.ty], Type::Float(kind) if kind == FloatKind::PpcFp128 || is_finer_than_double(kind, bits))
        }
        ConstKind::Splat(element) => module.constants[*element].bits().is_none(),
        ConstKind::Expr(expr) => match expr.op {
            Op::Gep { .. } => {
                expr.operands.len() == 1 || module.types.scalar(constant.ty) != constant.ty
            }
            Op::Binary(Add | Sub | Xor) => false,
            Op::Cast(Trunc | PtrToInt | IntToPtr | BitCast | AddrSpaceCast) => {
                !expr.flags.is_empty()
            }
            _ => true,
        },
        _ => false,
    }
}
