//! Each byte type becomes the integer of its width, which is how older releases copy raw memory.

use smallvec::{SmallVec, smallvec};

use crate::diag::{Lost, Site};
use crate::ir::fold::Folder;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, AttrListId, AttrSetId, AttrValue, Attribute, Body, ConstExpr, ConstId, ConstKind,
    Constant, Entity, Inst, Module, Op, Type, TypeId, Types,
};
use crate::legalize::context::Context;
use crate::vocabulary::{CastOp, Property};

/// What each type has become.
type Retyped = Arena<TypeId, TypeId>;

pub fn lower(cx: &mut Context<'_, '_>) {
    if !cx.module.types.table.iter().any(|(_, ty)| matches!(ty, Type::Byte(_))) {
        return;
    }
    cx.lose(Lost::Property(Property::ByteType), Site::Module);
    let types = retype_types(&mut cx.module.types);
    retype_constants(cx.module, &cx.layout, &types);
    let lists = retype_attributes(cx.module, &types);
    for global in &mut cx.module.globals.items {
        global.value_type = types[global.value_type];
        let Some(function) = global.function_mut() else { continue };
        function.attributes = lists[function.attributes];
        let Some(body) = &mut function.body else { continue };
        body.args.iter_mut().for_each(|arg| arg.ty = types[arg.ty]);
        for call in &mut body.calls.items {
            (call.signature, call.attributes) = (types[call.signature], lists[call.attributes]);
        }
        for inst in &mut body.insts.items {
            (inst.op, inst.ty) = (retype_op(inst.op, &types), types[inst.ty]);
        }
    }

    let module = &*cx.module;
    let is_stale = |body: &Body<'_>, inst: &Inst| {
        let from = || module.type_of(body, body.operands(inst)[0]);
        inst.op == Op::Cast(CastOp::BitCast)
            && holds_pointers(&module.types, from()) != holds_pointers(&module.types, inst.ty)
    };
    for (function, insts) in cx.select(&cx.all_globals(), is_stale) {
        cx.rewrite(function, &insts, |b| {
            let (mut value, to) = (b.operands()[0], b.inst().ty);
            let from = b.type_of(value);
            for (op, ty) in casts(&mut b.cx.module.types, &b.cx.layout, from, to) {
                match ty == to {
                    true => return b.keep_as(Op::Cast(op), &[value]),
                    false => value = b.push(Op::Cast(op), ty, &[value]),
                }
            }
        });
    }
}

fn holds_pointers(types: &Types<'_>, ty: TypeId) -> bool {
    matches!(types[types.scalar(ty)], Type::Ptr(_))
}

/// The casts between pointers and integers of any shape and width, each with its result.
fn casts(
    types: &mut Types<'_>,
    layout: &DataLayout,
    from: TypeId,
    to: TypeId,
) -> SmallVec<[(CastOp, TypeId); 4]> {
    let is_from_pointer = holds_pointers(types, from);
    let (pointers, cast) =
        if is_from_pointer { (from, CastOp::PtrToInt) } else { (to, CastOp::IntToPtr) };
    let Type::Ptr(space) = types[types.scalar(pointers)] else {
        return smallvec![(CastOp::BitCast, to)];
    };
    if types.vector_shape(from) == types.vector_shape(to) {
        return smallvec![(cast, to)];
    }
    let address = types.intern(Type::Int(layout.pointer_bits(space)));
    let addresses = types.shaped_like(pointers, address);
    let [first, last] = if is_from_pointer { [addresses, to] } else { [from, addresses] };
    let [first_bits, last_bits] = [first, last].map(|ty| {
        let lanes = types.vector_shape(ty).map_or(1, |shape| shape.0);
        lanes.saturating_mul(types.int_bits(types.scalar(ty)).unwrap_or(1))
    });
    let mut steps = SmallVec::from_iter(is_from_pointer.then_some((cast, first)));
    if first_bits != last_bits {
        let resize = if first_bits < last_bits { CastOp::ZExt } else { CastOp::Trunc };
        steps.push((CastOp::BitCast, types.intern(Type::Int(first_bits))));
        steps.push((resize, types.intern(Type::Int(last_bits))));
    }
    steps.push((CastOp::BitCast, last));
    steps.extend((!is_from_pointer).then_some((cast, to)));
    steps
}

fn retype_op(op: Op, types: &Retyped) -> Op {
    match op {
        Op::Alloca { element, align } => Op::Alloca { element: types[element], align },
        Op::Gep { element } => Op::Gep { element: types[element] },
        _ => op,
    }
}

fn retype_types(types: &mut Types<'_>) -> Retyped {
    let mut new = Retyped::default();
    for id in (0..types.table.len()).map(TypeId::new) {
        let mut ty = match types[id] {
            Type::Byte(bits) => Type::Int(bits),
            ref other => other.clone(),
        };
        ty.parts_mut().for_each(|part| *part = new[*part]);
        new.push(types.intern(ty));
    }
    let fields = types.structs.items.iter_mut().flat_map(|named| &mut named.fields);
    fields.flat_map(|fields| &mut fields.types).for_each(|field| *field = new[*field]);
    new
}

fn retype_constants(module: &mut Module<'_>, layout: &DataLayout, retyped: &Retyped) {
    let mut new = Arena::<ConstId, ConstId>::default();
    let Module { types, constants, .. } = module;
    for id in (0..constants.table.len()).map(ConstId::new) {
        let Constant { ty, mut kind } = constants[id].clone();
        let (ty, parts) =
            (retyped[ty], Vec::from_iter(constants[id].parts().iter().map(|&it| new[it])));
        new.push(match &mut kind {
            ConstKind::Aggregate(_) => constants.aggregate(types, ty, &parts),
            ConstKind::Splat(_) => constants.splat(ty, parts[0]),
            ConstKind::PtrAuth(_) => constants.intern(ty, ConstKind::PtrAuth(parts.into())),
            ConstKind::Expr(expr)
                if expr.op == Op::Cast(CastOp::BitCast)
                    && holds_pointers(types, constants[parts[0]].ty)
                        != holds_pointers(types, ty) =>
            {
                let steps = casts(types, layout, constants[parts[0]].ty, ty);
                steps.into_iter().fold(parts[0], |value, (op, ty)| {
                    Folder::new(types, constants)
                        .expression(ty, ConstExpr::new(Op::Cast(op), &[value]))
                })
            }
            ConstKind::Expr(expr) => {
                (expr.op, expr.operands) = (retype_op(expr.op, retyped), parts.into());
                constants.intern(ty, kind)
            }
            _ => constants.intern(ty, kind),
        });
    }
    let changed = new.iter().filter(|(old, new)| old != *new);
    module.replace_constants(&changed.map(|(old, &new)| (old, new)).collect());
}

fn retype_attributes(module: &mut Module<'_>, types: &Retyped) -> Arena<AttrListId, AttrListId> {
    let attributes = &mut module.attributes;
    let mut sets = Arena::<AttrSetId, AttrSetId>::default();
    for id in (0..attributes.sets.len()).map(AttrSetId::new) {
        let mut set = attributes[id].to_vec();
        for attribute in &mut set {
            if let Attribute::Known(_, AttrValue::Type(ty)) = attribute {
                *ty = types[*ty];
            }
        }
        sets.push(attributes.set(set));
    }
    let count = attributes.lists.len();
    let retype = |id| {
        let list = attributes[AttrListId::new(id)].clone();
        let params = Vec::from_iter(list.params.iter().map(|&set| sets[set]));
        attributes.list(sets[list.function], sets[list.result], &params)
    };
    (0..count).map(retype).collect()
}
