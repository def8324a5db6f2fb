//! Gives metadata and attributes one form on both sides, where LLVM has several that mean the same.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem;

use rustc_hash::FxHashMap;

use crate::ir::{
    Attachment, AttachmentKind, Attribute, Body, ConstKind, MdId, MdValue, Metadata, Module, Node,
    Run, TypeId,
};
use crate::parallel;
use crate::stable_sort::Arrange;
use crate::vocabulary::dialect_metadata::{GUARDED_DOMAIN, LOOP_OPTIONS, LoopSyntax};
use crate::vocabulary::{MdKind, Weight};

/// Stands for the first operand of a loop's node, which is the node itself.
pub const LOOP: &[u8] = b"loop";

/// A function with more attributes than this is listed with a digest of its unknown strings.
const MOST_LISTED: usize = 64;

pub fn normalize(module: &mut Module<'_>) {
    digest_long_sets(module);
    let Module { globals, metadata, .. } = module;
    let loops = parallel::filter_map_mut(&mut globals.items, &|_, global| {
        let body = global.function_mut()?.body.as_mut()?;
        simplify_lists(metadata, body);
        let is_loop = |it: &&Attachment| it.kind == AttachmentKind::Known(MdKind::Loop);
        Some(body.attachments.iter().filter(is_loop).filter_map(|it| it.value.as_node()).collect())
    });
    let mut loops = parallel::concatenate(loops);
    let marker = MdValue::Text(module.texts.push(LOOP.into()));
    while let Some(id) = loops.pop() {
        sort_loop(module, id, marker, &mut loops);
    }
    for id in module.metadata.ids() {
        if let Node::Tuple(_) = module.metadata.node(id) {
            simplify_tuple(module, id);
        }
    }
}

/// Functions may share a set of any length, which would be listed again for each. The dialect
/// passes every unknown string through, so none has a loss record.
fn digest_long_sets(module: &mut Module<'_>) {
    let (sets, mut digested) = (&mut module.attributes, FxHashMap::default());
    for function in module.globals.items.iter_mut().filter_map(|global| global.function_mut()) {
        let list = sets[function.attributes].clone();
        if sets[list.function].len() <= MOST_LISTED {
            continue;
        }
        let set = *digested.entry(list.function).or_insert_with(|| {
            let is_unknown = |it: &Attribute<'_>| {
                matches!(it, Attribute::Custom(..)) && it.weight(true) == Weight::Meaning
            };
            let (unknown, mut kept): (Vec<_>, Vec<_>) =
                sets[list.function].iter().cloned().partition(is_unknown);
            if unknown.len() <= MOST_LISTED {
                return list.function;
            }
            let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(unknown).to_string();
            kept.push(Attribute::Custom(b"other strings".into(), digest.into_bytes().into()));
            sets.set(kept)
        });
        function.attributes = sets.list(set, list.result, &list.params);
    }
}

/// An empty list of scopes says nothing, a list of one access group is that group, and some
/// attachments only say that they are there.
fn simplify_lists(metadata: &Metadata<'_>, body: &mut Body<'_>) {
    let simplified = |attachment: &Attachment| {
        let AttachmentKind::Known(kind) = attachment.kind else { return Some(*attachment) };
        match (kind, metadata.tuple(attachment.value)) {
            (MdKind::AliasScope | MdKind::Noalias, Some([])) => None,
            (MdKind::AccessGroup, Some(&[value])) => Some(Attachment { value, ..*attachment }),
            (MdKind::InvariantLoad | MdKind::InvariantGroup | MdKind::Nontemporal, _) => {
                Some(Attachment { value: MdValue::Null, ..*attachment })
            }
            _ => Some(*attachment),
        }
    };
    let all = mem::take(&mut body.attachments);
    for inst in &mut body.insts.items {
        let kept = all[inst.attachments.range()].iter().filter_map(simplified);
        inst.attachments = Run::append(&mut body.attachments, kept);
    }
}

/// The options of a loop have no order. Adds the loops that follow it to `pending`.
fn sort_loop(module: &mut Module<'_>, id: MdId, marker: MdValue, pending: &mut Vec<MdId>) {
    let node = MdValue::Node(id);
    let Some(items) = module.metadata.tuple(node).and_then(|all| all.strip_prefix(&[node])) else {
        return;
    };
    let mut items = items.to_vec();
    let name = |item: &MdValue| module.md_text(*module.metadata.tuple(*item)?.first()?);
    items.arrange_by_key(name);
    let syntax = |item: &MdValue| {
        let name = name(item)?;
        Some(LOOP_OPTIONS.iter().find(|option| option.ll.as_bytes() == name)?.syntax)
    };
    let mut options = Vec::<(Option<LoopSyntax>, MdValue, Vec<MdValue>)>::new();
    for item in items {
        let operands = module.metadata.tuple(item).unwrap_or_default();
        match (syntax(&item), options.last_mut()) {
            (Some(LoopSyntax::AccessGroups), Some((Some(LoopSyntax::AccessGroups), _, groups))) => {
                groups.extend(&operands[1..]);
            }
            // The stock exporter gives an operand to one option that LLVM reads without.
            (syntax @ Some(LoopSyntax::Unit(_)), _)
                if module.md_int(operands[operands.len() - 1]) == Some(1) =>
            {
                options.push((syntax, item, operands[..1].to_vec()));
            }
            (syntax, _) => {
                if syntax == Some(LoopSyntax::Followup) {
                    pending.extend(operands.iter().filter_map(|operand| operand.as_node()));
                }
                options.push((syntax, item, operands.to_vec()));
            }
        }
    }
    let (mut items, offset) = (vec![marker], module.metadata.offset(id));
    for (syntax, item, operands) in options {
        let is_same = syntax.is_none() || module.metadata.tuple(item) == Some(&operands);
        let made = || MdValue::Node(module.metadata.add(Node::Tuple(&operands), false, offset));
        items.push((!is_same).then(made).unwrap_or(item));
    }
    module.metadata.replace(id, Node::Tuple(&items));
}

/// The dialect keeps the value of a number but not its width, and a TBAA node's last zero is implied.
fn simplify_tuple(module: &mut Module<'_>, id: MdId) {
    let old = module.metadata.tuple(MdValue::Node(id)).unwrap_or_default();
    // Only our own way back takes away the name that guards a domain.
    if let [name, ref rest @ ..] = *old
        && module.md_text(name).is_some_and(|name| name.starts_with(GUARDED_DOMAIN.as_bytes()))
    {
        return module.metadata.replace(id, Node::Tuple(&[&[MdValue::Node(id)], rest].concat()));
    }
    if !old.iter().any(|item| matches!(item, MdValue::Const(_))) {
        return;
    }
    let mut items = old.to_vec();
    if let [MdValue::Text(_), MdValue::Node(_), last]
    | [MdValue::Node(_), MdValue::Node(_), _, last] = *old
        && module.md_int(last) == Some(0)
    {
        items.pop();
    }
    for item in &mut items {
        let MdValue::Const(number) = *item else { continue };
        let constant = &module.constants[number];
        // Such a value only stands for its type, as in `!vec_type_hint`.
        if constant.kind == ConstKind::Poison {
            *item = MdValue::Const(module.constants.intern(constant.ty, ConstKind::Undef));
            continue;
        }
        if let Some(Ok(value)) = constant.as_int().map(u32::try_from) {
            *item = MdValue::Const(module.constants.int(&module.types, TypeId::I32, value.into()));
        }
    }
    module.metadata.replace(id, Node::Tuple(&items));
}
