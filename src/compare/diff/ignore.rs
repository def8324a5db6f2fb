//! `diff --ignore`: takes out of a module what the comparison is not to see.

use rustc_hash::FxHashMap;

use crate::diag::{Lost, Site};
use crate::ir::fold::Addresses;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, Attachment, AttachmentKind, AttrListId, AttrSetId, Attribute, ConstExpr, ConstId,
    ConstKind, DiNode, Entity, GlobalId, GlobalKind, InstId, Module, Node,
};
use crate::options::Ignore;
use crate::vocabulary::{MdKind, Weight};

use super::listing::{MODULE_FLAGS, flag_key};

/// The module flags that only say how to write debug info.
const DEBUG_FLAGS: [&[u8]; 6] = [
    b"CodeView",
    b"CodeViewGHash",
    b"Debug Info Version",
    b"DWARF64",
    b"Dwarf Version",
    b"debug-info-assignment-tracking",
];

pub fn strip(module: &mut Module<'_>, ignored: &[Ignore]) {
    if ignored.contains(&Ignore::DebugInfo) {
        module.strip_debug_info();
        retain_flags(module, |key| !DEBUG_FLAGS.contains(&key));
    }
    if ignored.contains(&Ignore::Hints) {
        module.source_filename = None;
        module.metadata.named.retain(|named| {
            named.name.starts_with(b"llvm.dbg.")
                || Weight::of_named_metadata(&named.name) != Weight::Hint
        });
        retain_flags(module, |key| Weight::of_module_flag(key) != Weight::Hint);
        let mut hints = Hints { module, lists: FxHashMap::default() };
        hints.module.globals.ids().for_each(|id| hints.strip_global(id));
        strip_debug_fields(module);
        strip_expressions(module);
    }
}

fn retain_flags(module: &mut Module<'_>, is_kept: impl Fn(&[u8]) -> bool) {
    let mut named = std::mem::take(&mut module.metadata.named);
    named.retain_mut(|list| {
        *list.name != *MODULE_FLAGS || {
            list.operands.retain(|&flag| flag_key(module, flag).is_none_or(&is_kept));
            !list.operands.is_empty()
        }
    });
    module.metadata.named = named;
}

/// Leaves of each constant expression its value: an address is then a global and a byte offset.
fn strip_expressions(module: &mut Module<'_>) {
    let mut layout = DataLayout::of(module);
    let mut plain = Arena::<ConstId, ConstId>::default();
    for id in (0..module.constants.table.len()).map(ConstId::new) {
        let ty = module.constants[id].ty;
        let operands: Box<[_]> = module.constants[id].parts().iter().map(|&it| plain[it]).collect();
        let ConstKind::Expr(expression) = &module.constants[id].kind else {
            plain.push(module.with_parts(id, &operands));
            continue;
        };
        let flags = expression.flags.iter().filter(|flag| flag.weight() != Weight::Hint).collect();
        let expression = ConstExpr { op: expression.op, flags, operands, in_range: None };
        let value = Addresses { module, layout: &mut layout }.fold(ty, &expression);
        let same = || module.constants.intern(ty, ConstKind::Expr(expression.into()));
        plain.push(value.unwrap_or_else(same));
    }
    let mut changed: FxHashMap<_, _> = plain.iter().map(|(old, &new)| (old, new)).collect();
    changed.retain(|old, new| old != new);
    module.replace_constants(&changed);
}

fn strip_debug_fields(module: &mut Module<'_>) {
    for id in module.metadata.ids() {
        let Some(DiNode { kind, fields, .. }) = module.metadata.di(id) else { continue };
        let mut kept = fields.to_vec();
        // The nodes of a list weigh for themselves.
        kept.retain(|it| {
            it.key.weight() != Weight::Hint || module.metadata.tuple(it.value()).is_some()
        });
        if kept.len() < fields.len() {
            module.metadata.replace(id, Node::Di(DiNode::new(kind, &kept)));
        }
    }
}

struct Hints<'m, 'a> {
    module: &'m mut Module<'a>,
    /// What is left of each list. On a call, the caller's attributes and the callee make some idle.
    lists: FxHashMap<(AttrListId, Option<CallContext>), AttrListId>,
}

type CallContext = (AttrSetId, Option<ConstId>);

impl Hints<'_, '_> {
    fn matters(&self, lost: Lost, site: Site) -> bool {
        lost.weight(self.module, site) != Weight::Hint
    }

    fn attachments(&self, attachments: &[Attachment], site: Site) -> Vec<Attachment> {
        let is_kept = |it: &&Attachment| {
            it.kind == AttachmentKind::Known(MdKind::Dbg)
                || self.matters(Lost::Attachment(it.kind), site)
        };
        attachments.iter().filter(is_kept).copied().collect()
    }

    fn set(&mut self, set: AttrSetId, site: Site) -> AttrSetId {
        let all = (0..).zip(&self.module.attributes[set]);
        let kept = all.filter(|&(position, _)| self.matters(Lost::Attribute(set, position), site));
        let kept: Vec<Attribute<'_>> = kept.map(|(_, attribute)| attribute.clone()).collect();
        self.module.attributes.set(kept)
    }

    /// The list of the function `id`, or of one of its calls.
    fn list(
        &mut self,
        old: AttrListId,
        id: GlobalId,
        call: Option<(InstId, Option<ConstId>)>,
    ) -> AttrListId {
        let key = (old, call.map(|(_, callee)| (Site::Global(id).attributes(self.module), callee)));
        if let Some(&known) = self.lists.get(&key) {
            return known;
        }
        let (list, call) = (self.module.attributes[old].clone(), call.map(|(inst, _)| inst));
        let function =
            self.set(list.function, call.map_or(Site::Global(id), |it| Site::Inst(id, it)));
        let result =
            self.set(list.result, call.map_or(Site::Result(id), |it| Site::CallResult(id, it)));
        let site = |at| call.map_or(Site::Parameter(id, at), |it| Site::Argument(id, it, at));
        let params: Vec<_> =
            (0..).zip(list.params).map(|(at, set)| self.set(set, site(at))).collect();
        let new = self.module.attributes.list(function, result, &params);
        self.lists.insert(key, new);
        new
    }

    fn strip_global(&mut self, id: GlobalId) {
        let kept = self.attachments(&self.module.globals[id].attachments, Site::Global(id));
        self.module.globals[id].attachments = kept;
        let GlobalKind::Function(function) = &self.module.globals[id].kind else { return };
        // Weighing looks at the module, so the changes go to a copy.
        let mut function = function.clone();
        function.attributes = self.list(function.attributes, id, None);
        if let Some(body) = &mut function.body {
            for at in body.insts.ids() {
                let (mut inst, site) = (body.insts[at], Site::Inst(id, at));
                inst.flags =
                    inst.flags.iter().filter(|&it| self.matters(Lost::Flag(it), site)).collect();
                let kept = self.attachments(body.attachments(&inst), site);
                inst.attachments.len = kept.len() as u32;
                body.attachments[inst.attachments.range()].copy_from_slice(&kept);
                if let Some(call) = inst.op.call() {
                    let callee = body.operands(&inst)[0].as_const();
                    let call = &mut body.calls[call];
                    call.attributes = self.list(call.attributes, id, Some((at, callee)));
                    call.tail = call.tail.filter(|&kind| self.matters(Lost::Tail(kind), site));
                }
                body.insts[at] = inst;
            }
        }
        self.module.globals[id].kind = GlobalKind::Function(function);
    }
}
