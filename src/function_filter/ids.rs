//! Shows every id that a part of a module holds, to be read or replaced.

use crate::ir::{
    AttrListId, AttrSetId, AttrValue, Attribute, Body, ComdatId, ConstId, ConstKind, Constant,
    Global, GlobalId, GlobalKind, MdId, MdValue, MetaOperand, Op, StructId, Type, TypeId, Value,
};

/// An id of one of the module's tables. Texts and expressions refer to nothing, and stay whole.
pub enum Id<'i> {
    Type(&'i mut TypeId),
    Struct(&'i mut StructId),
    Constant(&'i mut ConstId),
    Global(&'i mut GlobalId),
    Comdat(&'i mut ComdatId),
    AttrSet(&'i mut AttrSetId),
    AttrList(&'i mut AttrListId),
    Node(&'i mut MdId),
}

pub fn in_type(ty: &mut Type<'_>, see: &mut impl FnMut(Id<'_>)) {
    let (single, many): (_, &mut [TypeId]) = match ty {
        Type::Array { element, .. } | Type::Vector { element, .. } => (Some(element), &mut []),
        Type::Struct(fields) => (None, &mut fields.types),
        Type::Function(signature) => (Some(&mut signature.result), &mut signature.params),
        Type::Target(target) => (None, &mut target.types),
        Type::Named(id) => return see(Id::Struct(id)),
        _ => return,
    };
    single.into_iter().chain(many).for_each(|part| see(Id::Type(part)));
}

pub fn in_constant(constant: &mut Constant<'_>, see: &mut impl FnMut(Id<'_>)) {
    see(Id::Type(&mut constant.ty));
    let parts: &mut [ConstId] = match &mut constant.kind {
        ConstKind::Global(global)
        | ConstKind::BlockAddress(global, _)
        | ConstKind::DsoLocalEquivalent(global)
        | ConstKind::NoCfi(global) => return see(Id::Global(global)),
        ConstKind::Aggregate(parts) | ConstKind::PtrAuth(parts) => parts,
        ConstKind::Splat(element) => std::slice::from_mut(element),
        ConstKind::Expr(expression) => {
            in_op(&mut expression.op, see);
            &mut expression.operands
        }
        _ => return,
    };
    parts.iter_mut().for_each(|part| see(Id::Constant(part)));
}

pub fn in_attribute(attribute: &mut Attribute<'_>, see: &mut impl FnMut(Id<'_>)) {
    match attribute {
        Attribute::Known(_, AttrValue::Type(ty)) => see(Id::Type(ty)),
        Attribute::Known(_, AttrValue::Range(low, high)) => {
            see(Id::Constant(low));
            see(Id::Constant(high));
        }
        _ => {}
    }
}

pub fn in_metadata(value: &mut MdValue, see: &mut impl FnMut(Id<'_>)) {
    match value {
        MdValue::Node(node) => see(Id::Node(node)),
        MdValue::Const(constant) => see(Id::Constant(constant)),
        _ => {}
    }
}

pub fn in_global(global: &mut Global<'_>, see: &mut impl FnMut(Id<'_>)) {
    see(Id::Type(&mut global.value_type));
    global.properties.comdat.iter_mut().for_each(|comdat| see(Id::Comdat(comdat)));
    global.attachments.iter_mut().for_each(|attachment| in_metadata(&mut attachment.value, see));
    global.constants_mut().for_each(|constant| see(Id::Constant(constant)));
    match &mut global.kind {
        GlobalKind::Variable(variable) => see(Id::AttrSet(&mut variable.attributes)),
        GlobalKind::Function(function) => {
            see(Id::AttrList(&mut function.attributes));
            function.body.iter_mut().for_each(|body| in_body(body, see));
        }
        GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
    }
}

fn in_op(op: &mut Op, see: &mut impl FnMut(Id<'_>)) {
    if let Op::Alloca { element, .. } | Op::Gep { element } = op {
        see(Id::Type(element));
    }
}

fn in_body(body: &mut Body<'_>, see: &mut impl FnMut(Id<'_>)) {
    body.args.iter_mut().for_each(|arg| see(Id::Type(&mut arg.ty)));
    for value in body.values_mut() {
        if let Value::Const(constant) = value {
            see(Id::Constant(constant));
        }
    }
    for operand in &mut body.meta_operands.items {
        if let MetaOperand::Node(value) = operand {
            in_metadata(value, see);
        }
    }
    for call in &mut body.calls.items {
        see(Id::Type(&mut call.signature));
        see(Id::AttrList(&mut call.attributes));
    }
    for record in &mut body.records.items {
        see(Id::Node(&mut record.variable));
        record.assignment.iter_mut().for_each(|assignment| see(Id::Node(&mut assignment.id)));
    }
    body.attachments.iter_mut().for_each(|attachment| in_metadata(&mut attachment.value, see));
    for inst in &mut body.insts.items {
        see(Id::Type(&mut inst.ty));
        in_op(&mut inst.op, see);
        inst.location.iter_mut().for_each(|location| see(Id::Node(location)));
    }
}
