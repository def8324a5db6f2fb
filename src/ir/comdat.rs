//! Which globals a linker keeps or drops together.

use rustc_hash::FxHashMap;

use super::{Arena, ComdatId, ConstId, GlobalId, GlobalKind, Module};

/// An alias is in the comdat of what it stands for, though it does not say so.
pub struct ComdatMembers {
    pub comdat_of: Arena<GlobalId, Option<ComdatId>>,
    members: FxHashMap<ComdatId, Vec<GlobalId>>,
}

impl ComdatMembers {
    /// The module need not be verified: aliases that form a cycle are in no comdat.
    pub fn new(module: &Module<'_>) -> Self {
        let (mut aliases, mut pending) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (id, global) in module.globals.iter() {
            match global.kind {
                GlobalKind::Alias(to) => {
                    aliases.entry(module.base_global(to)).or_default().push(id)
                }
                _ => pending.extend(global.properties.comdat.map(|comdat| (id, comdat))),
            }
        }
        let mut comdat_of = Arena::filled(None, module.globals.len());
        let mut members = FxHashMap::<_, Vec<_>>::default();
        while let Some((id, comdat)) = pending.pop() {
            comdat_of[id] = Some(comdat);
            members.entry(comdat).or_default().push(id);
            pending.extend(aliases.remove(&Some(id)).into_iter().flatten().map(|it| (it, comdat)));
        }
        Self { comdat_of, members }
    }

    pub fn of(&self, comdat: ComdatId) -> &[GlobalId] {
        self.members.get(&comdat).map_or(&[], Vec::as_slice)
    }
}

impl Module<'_> {
    /// The global that `address` is a cast of, or an offset from.
    pub fn base_global(&self, address: ConstId) -> Option<GlobalId> {
        let inner = |&id: &ConstId| self.constants[id].parts().first().copied();
        self.constants[std::iter::successors(Some(address), inner).last()?].kind.global()
    }
}
