//! Scalar TBAA tags, which are type nodes, become access tags.

use rustc_hash::FxHashMap;

use crate::ir::{
    Attachment, AttachmentKind, Global, MdId, MdValue, Metadata, Module, Node, TypeId,
};
use crate::parallel;
use crate::vocabulary::MdKind;

/// The operands of `attachment`, if it is an old tag.
fn old_tag<'m>(metadata: &'m Metadata<'_>, attachment: &Attachment) -> Option<&'m [MdValue]> {
    let is_tag = attachment.kind == AttachmentKind::Known(MdKind::Tbaa);
    let items = is_tag.then(|| metadata.tuple(attachment.value))??;
    (!matches!(items, [] | [MdValue::Node(_), _, _, ..])).then_some(items)
}

pub fn upgrade(module: &mut Module<'_>) {
    let has_old_tag = |global: &Global<'_>| {
        let attachments = global.body().map_or(&[][..], |body| &body.attachments);
        attachments.iter().any(|attachment| old_tag(&module.metadata, attachment).is_some())
    };
    let globals = &module.globals.items;
    if parallel::filter_map(globals.len(), |at| has_old_tag(&globals[at]).then_some(())).is_empty()
    {
        return;
    }
    let Module { globals, metadata, constants, types, .. } = module;
    let mut tags = FxHashMap::<MdId, MdId>::default();
    let bodies = globals.items.iter_mut().filter_map(|global| global.function_mut()?.body.as_mut());
    for attachment in bodies.flat_map(|body| &mut body.attachments) {
        let (with_constness, id) = match (old_tag(metadata, attachment), attachment.value) {
            (Some(&[name, parent, is_constant]), MdValue::Node(id)) => {
                (Some(([name, parent], is_constant)), id)
            }
            (Some(_), MdValue::Node(id)) => (None, id),
            _ => continue,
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
