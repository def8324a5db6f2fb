//! Finds, for each top-level thing of one module, its counterpart in the other.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::align::Matching;
use super::listing::{Line, Listing};

use crate::ir::{Arena, ComdatId, GlobalId, GlobalKind, Module, Offset, StructId, Symbol};
use crate::llvm::write::{push_metadata_name, push_name, push_symbol};
use crate::parallel;

/// A top-level thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// The file name, target and assembly.
    Module,
    Struct(StructId),
    Comdat(ComdatId),
    Global(GlobalId),
    /// Named metadata, by its index.
    Named(usize),
}

impl Item {
    pub fn offset(self, module: &Module<'_>) -> Offset {
        match self {
            Self::Module | Self::Struct(_) => 0,
            Self::Comdat(id) => module.comdats[id].offset,
            Self::Global(id) => module.globals[id].offset,
            Self::Named(index) => module.metadata.named[index].offset,
        }
    }

    fn is_nameless(self, module: &Module<'_>) -> bool {
        match self {
            Self::Struct(id) => module.types.structs[id].name.text().is_none(),
            Self::Global(id) => module.globals[id].name.text().is_none(),
            _ => false,
        }
    }

    /// Sorts items as a module's text does.
    fn section(self) -> u8 {
        match self {
            Self::Module => 0,
            Self::Struct(_) => 1,
            Self::Comdat(_) => 2,
            Self::Global(_) => 3,
            Self::Named(_) => 4,
        }
    }
}

/// One of two modules, in which nameless things have the numbers of their counterparts.
pub struct Side<'m> {
    pub module: &'m Module<'m>,
    pub global_numbers: Arena<GlobalId, u32>,
    pub struct_numbers: Arena<StructId, u32>,
}

/// The old and the new item of one name.
pub struct Pair {
    pub name: String,
    pub items: [Option<Item>; 2],
}

/// A nameless item, with a hash of its text in which other nameless items all look alike.
struct Nameless {
    item: Item,
    content: u64,
    /// Not so a struct that only metadata has, or nothing.
    is_mentioned: bool,
}

impl<'m> Side<'m> {
    pub fn both(old: &'m Module<'m>, new: &'m Module<'m>) -> [Self; 2] {
        let mut sides = [old, new].map(|module| Self {
            module,
            global_numbers: Arena::filled(0, module.globals.len()),
            struct_numbers: Arena::filled(0, module.types.structs.len()),
        });
        let (olds, news) = (sides[0].nameless(), sides[1].nameless());
        let mut matching = Matching::new(olds.len(), news.len());
        let likeness = |it: &Nameless| (it.content, it.is_mentioned);
        matching.by(|at| likeness(&olds[at]), |at| likeness(&news[at]));
        let place = |side: usize, it: &Nameless| {
            (role(sides[side].module, it.item), (!it.is_mentioned).then_some(side))
        };
        matching.by(|at| place(0, &olds[at]), |at| place(1, &news[at]));

        // What has no counterpart needs a number that says so.
        let mut fresh = sides[0].keep_own_numbers()..;
        for item in sides[1].items().filter(|item| item.is_nameless(new)).collect::<Vec<_>>() {
            *sides[1].number(item) = fresh.next().unwrap_or(0);
        }
        for (old, new) in matching.pairs() {
            *sides[1].number(news[new].item) = *sides[0].number(olds[old].item);
        }
        sides
    }

    /// Returns a number above all of them.
    fn keep_own_numbers(&mut self) -> u32 {
        let module = self.module;
        let own = |name: &Symbol<'_>| if let Symbol::Numbered(own) = *name { own } else { 0 };
        self.global_numbers = module.globals.items.iter().map(|it| own(&it.name)).collect();
        self.struct_numbers = module.types.structs.items.iter().map(|it| own(&it.name)).collect();
        let all = self.global_numbers.items.iter().chain(&self.struct_numbers.items);
        match all.max() {
            Some(&highest) if highest < u32::MAX / 2 => highest + 1,
            Some(_) => {
                self.global_numbers = (0..module.globals.len() as u32).collect();
                self.struct_numbers = (0..module.types.structs.len() as u32).collect();
                u32::MAX / 2
            }
            None => 0,
        }
    }

    fn number(&mut self, item: Item) -> &mut u32 {
        match item {
            Item::Struct(id) => &mut self.struct_numbers[id],
            Item::Global(id) => &mut self.global_numbers[id],
            _ => unreachable!("only structs and globals are nameless"),
        }
    }

    fn items(&self) -> impl Iterator<Item = Item> + use<'m> {
        let module = self.module;
        std::iter::once(Item::Module)
            .chain(module.types.structs.ids().map(Item::Struct))
            .chain(module.comdats.ids().map(Item::Comdat))
            .chain(module.globals.ids().map(Item::Global))
            .chain((0..module.metadata.named.len()).map(Item::Named))
    }

    /// The item's name as LLVM spells it, which is always ASCII.
    fn name(&self, item: Item) -> String {
        let (module, mut name) = (self.module, Vec::new());
        match item {
            Item::Module => name.extend_from_slice(b"module"),
            Item::Struct(id) => {
                push_symbol(
                    &mut name,
                    b'%',
                    &module.types.structs[id].name,
                    self.struct_numbers[id],
                );
            }
            Item::Comdat(id) => push_name(&mut name, b'$', &module.comdats[id].name),
            Item::Global(id) => {
                push_symbol(&mut name, b'@', &module.globals[id].name, self.global_numbers[id]);
            }
            Item::Named(index) => push_metadata_name(&mut name, &module.metadata.named[index].name),
        }
        String::from_utf8(name).unwrap_or_default()
    }

    /// The nameless items, in the order that the named globals, sorted, come to mention them,
    /// and then the rest.
    fn nameless(&self) -> Vec<Nameless> {
        let module = self.module;
        if !self.items().any(|item| item.is_nameless(module)) {
            return Vec::new();
        }
        let items: Vec<Item> = self.items().collect();
        let survey = |listing: &mut Listing<'_>, &item: &Item| {
            listing.list(Some(item));
            let content = item.is_nameless(module).then(|| {
                FxBuildHasher.hash_one(listing.code_lines().map(Line::core).collect::<Vec<_>>())
            });
            (item, (content.unwrap_or(0), listing.printer.style.nameless.clone()))
        };
        let surveys: FxHashMap<_, _> =
            parallel::map_with(&items, || Listing::new(self), survey).0.into_iter().collect();

        let (nameless, mut named): (Vec<Item>, Vec<Item>) =
            items.into_iter().partition(|item| item.is_nameless(module));
        named.sort_by_cached_key(|&item| (matches!(item, Item::Struct(_)), self.name(item)));
        let unused = nameless.iter().copied().filter(|item| matches!(item, Item::Global(_)));
        let (mut order, mut done) = (IndexSet::<Item, FxBuildHasher>::default(), 0);
        for root in named.into_iter().chain(unused) {
            order.extend(&surveys[&root].1);
            while let Some(item) = order.get_index(done) {
                order.extend(&surveys[item].1);
                done += 1;
            }
        }
        let mentioned = order.len();
        order.extend(nameless);
        let described =
            |(at, item)| Nameless { item, content: surveys[&item].0, is_mentioned: at < mentioned };
        order.into_iter().enumerate().map(described).collect()
    }
}

/// Nameless items whose contents differ are still counterparts if they agree in this.
fn role<'m>(module: &Module<'m>, item: Item) -> Option<std::mem::Discriminant<GlobalKind<'m>>> {
    let Item::Global(id) = item else { return None };
    Some(std::mem::discriminant(&module.globals[id].kind))
}

/// Every name of either side, sorted. A type or comdat of one side alone shows in its users.
pub fn pairs(sides: &[Side<'_>; 2]) -> Vec<Pair> {
    let mut by_name = BTreeMap::<(u8, String), [Option<Item>; 2]>::new();
    for (index, side) in sides.iter().enumerate() {
        for item in side.items() {
            by_name.entry((item.section(), side.name(item))).or_default()[index] = Some(item);
        }
    }
    let shows_in_users = |items: &[Option<Item>; 2]| {
        items.contains(&None)
            && items.iter().flatten().all(|item| matches!(item, Item::Struct(_) | Item::Comdat(_)))
    };
    let shown = by_name.into_iter().filter(|(_, items)| !shows_in_users(items));
    shown.map(|((_, name), items)| Pair { name, items }).collect()
}
