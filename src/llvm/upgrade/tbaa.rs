//! Scalar TBAA tags, which are type nodes, become access tags.

use rustc_hash::FxHashMap;

use crate::ir::{AttachmentKind, MdId, MdValue, Module, Node, TypeId};
use crate::vocabulary::MdKind;

pub fn upgrade(module: &mut Module<'_>) {
    let Module { globals, metadata, constants, types, .. } = module;
    let mut tags = FxHashMap::<MdId, MdId>::default();
    let bodies = globals.items.iter_mut().filter_map(|global| global.function_mut()?.body.as_mut());
    for attachment in bodies.flat_map(|body| &mut body.attachments) {
        let (AttachmentKind::Known(MdKind::Tbaa), MdValue::Node(id)) =
            (attachment.kind, attachment.value)
        else {
            continue;
        };
        let with_constness = match metadata.tuple(attachment.value) {
            None | Some([] | [MdValue::Node(_), _, _, ..]) => continue,
            Some(&[name, parent, is_constant]) => Some(([name, parent], is_constant)),
            Some(_) => None,
        };
        let tag = tags.entry(id).or_insert_with(|| {
            let offset = metadata.offset(id);
            let zero = MdValue::Const(constants.int(types, TypeId::I64, 0));
            let mut add = |items: &[MdValue]| metadata.add(Node::Tuple(items), false, offset);
            match with_constness {
                Some((scalar, is_constant)) => {
                    let scalar = MdValue::Node(add(&scalar));
                    add(&[scalar, scalar, zero, is_constant])
                }
                None => add(&[MdValue::Node(id), MdValue::Node(id), zero]),
            }
        });
        attachment.value = MdValue::Node(*tag);
    }
}
