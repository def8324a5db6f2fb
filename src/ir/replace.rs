//! Changes that reach the whole module: replacing constants, and removing globals.

use std::mem;

use rustc_hash::FxHashMap;

use super::{
    Arena, ConstId, ConstKind, Constant, GlobalId, MdValue, MetaOperand, Module, NodeMut, TypeId,
    Value,
};

/// Replacements can chain, and what walks constants recurses, so a deeper one is not made.
const DEEPEST_REPLACEMENT: u32 = 16;

impl ConstKind<'_> {
    /// The global that it names, not counting its parts.
    pub fn global(&self) -> Option<GlobalId> {
        match *self {
            Self::Global(global) | Self::BlockAddress(global, _) => Some(global),
            Self::DsoLocalEquivalent(global) | Self::NoCfi(global) => Some(global),
            _ => None,
        }
    }

    fn global_mut(&mut self) -> Option<&mut GlobalId> {
        match self {
            Self::Global(global) | Self::BlockAddress(global, _) => Some(global),
            Self::DsoLocalEquivalent(global) | Self::NoCfi(global) => Some(global),
            _ => None,
        }
    }
}

impl Module<'_> {
    /// Replaces each key by its value wherever it is used, within other replacements too. Returns
    /// what each constant has become.
    pub fn replace_constants(
        &mut self,
        replacements: &FxHashMap<ConstId, ConstId>,
    ) -> Arena<ConstId, ConstId> {
        let new = self.replaced(replacements);
        let in_metadata = |value: &mut MdValue| {
            if let MdValue::Const(id) = value {
                *id = new[*id];
            }
        };
        for global in &mut self.globals.items {
            global.constants_mut().for_each(|id| *id = new[*id]);
            let Some(body) = global.function_mut().and_then(|it| it.body.as_mut()) else {
                continue;
            };
            for value in body.values_mut() {
                *value = value.as_const().map_or(*value, |id| Value::Const(new[id]));
            }
            for operand in &mut body.meta_operands.items {
                if let MetaOperand::Node(value) = operand {
                    in_metadata(value);
                }
            }
        }
        self.metadata.edit_nodes(|node, _| match node {
            NodeMut::Tuple(items) => items.iter_mut().for_each(in_metadata),
            NodeMut::Di(fields) => fields.iter_mut().for_each(|it| it.edit(in_metadata)),
            NodeMut::Location(_) => {}
        });
        new
    }

    fn replaced(&mut self, replacements: &FxHashMap<ConstId, ConstId>) -> Arena<ConstId, ConstId> {
        let mut new: Arena<ConstId, ConstId> = self.constants.table.iter().map(|it| it.0).collect();
        let mut depths = Arena::<ConstId, u32>::filled(0, new.len());
        let mut seen = Arena::filled(false, new.len());
        // Each with whether what it is made of has been done.
        let mut pending = Vec::from_iter(new.ids().rev().map(|id| (id, false)));
        while let Some((id, is_ready)) = pending.pop() {
            let (replacement, parts) = (replacements.get(&id), self.constants[id].parts());
            if !is_ready {
                if !mem::replace(&mut seen[id], true) {
                    pending.push((id, true));
                    pending.extend(parts.iter().chain(replacement).map(|&part| (part, false)));
                }
            } else if let Some(&to) = replacement {
                if depths[to] <= DEEPEST_REPLACEMENT {
                    (new[id], depths[id]) = (new[to], depths[to]);
                }
            } else if let Some(deepest) = parts.iter().map(|&part| depths[part]).max() {
                let parts = Vec::from_iter(parts.iter().map(|&part| new[part]));
                (new[id], depths[id]) = (self.with_parts(id, &parts), deepest + 1);
            }
        }
        new
    }

    /// Removes the globals that are `gone`, which nothing may use, and renumbers the rest.
    pub fn remove_globals(&mut self, gone: &Arena<GlobalId, bool>) {
        let mut kept = (0..).map(GlobalId::at);
        let renumbered: Arena<GlobalId, _> =
            gone.items.iter().map(|&gone| if gone { None } else { kept.next() }).collect();
        let mut gone = gone.items.iter();
        self.globals.items.retain(|_| gone.next() == Some(&false));
        self.retain_constants(|kind| {
            kind.global_mut()
                .is_none_or(|global| renumbered[*global].map(|new| *global = new).is_some())
        });
    }

    /// Forgets the constants that `keep` does not, which nothing may use. Every other keeps its id,
    /// so each of those gives way to an unused number.
    pub fn retain_constants(&mut self, mut keep: impl FnMut(&mut ConstKind<'_>) -> bool) {
        let old = mem::take(&mut self.constants.table);
        self.constants.table.reserve(old.len());
        let numbers =
            (0..).map(|number| Constant { ty: TypeId::I64, kind: ConstKind::Int(number) });
        let mut unused = numbers.filter(|number| old.find(number).is_none());
        for (_, constant) in old.iter() {
            let mut constant = constant.clone();
            let constant = if keep(&mut constant.kind) { Some(constant) } else { unused.next() };
            constant.into_iter().for_each(|constant| _ = self.constants.table.intern(constant));
        }
    }
}
