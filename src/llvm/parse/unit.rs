//! What parsing a stretch of the source yields: a module whose references are still open.
//!
//! A name may be used before its definition, or in another stretch. So the ids of globals,
//! comdats, attribute lists, addressed blocks and metadata nodes in [`Unit::module`] are
//! provisional: they index the tables here, and `link` replaces them.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::diag::Findings;
use crate::ir::{
    AttrListId, AttrSetId, BlockId, ConstId, Entity, ExprId, GlobalId, Interner, MdId, MdValue,
    Module, Offset, Symbol, Text, TypeId, entity,
};

entity!(LargeNumberId);

pub type OrderedMap<K, V> = IndexMap<K, V, FxBuildHasher>;

pub type GroupNumbers = SmallVec<[u32; 2]>;

/// One way in which a global is used.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GlobalUse<'a> {
    pub name: Symbol<'a>,
    /// The pointer type written with it; `void` where there is none.
    pub ty: TypeId,
    /// The type of the call, if it is an intrinsic, which needs no declaration.
    pub called_as: Option<TypeId>,
}

#[derive(Clone, Copy)]
pub struct FirstUse {
    pub offset: Offset,
    pub address: Option<ConstId>,
}

/// The attributes of a function, call or variable, before its `#N` groups are merged in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OpenAttrList {
    pub function: AttrSetId,
    pub groups: GroupNumbers,
    pub result: AttrSetId,
    pub params: SmallVec<[AttrSetId; 8]>,
}

impl Default for OpenAttrList {
    fn default() -> Self {
        let empty = AttrSetId::EMPTY;
        Self { function: empty, groups: SmallVec::new(), result: empty, params: SmallVec::new() }
    }
}

/// `!number = value`. Most stand for a whole run: the next numbers are the next nodes.
#[derive(Clone, Copy)]
pub struct NodeDefinition {
    pub number: u32,
    pub value: MdValue,
    pub count: u32,
    /// Of the first.
    pub offset: Offset,
}

/// What a provisional [`MdId`] stands for.
#[derive(Clone, Copy)]
pub enum NodeRef {
    Numbered(u32),
    /// An index into the unit's own nodes.
    Own(usize),
}

/// A debug record's expression that is given by number.
#[derive(Clone, Copy)]
pub struct OpenExpression {
    pub node: MdId,
    /// Whether `DW_OP_deref` is to be added, as `llvm.dbg.addr` implies.
    pub deref: bool,
    pub offset: Offset,
}

/// The provisional ids from here on index a side table; those below are the numbers themselves.
const LARGE_NUMBERS: usize = 1 << 30;
const OWN_NODES: usize = 1 << 31;
const OPEN_EXPRESSIONS: usize = 1 << 31;

#[derive(Default)]
pub struct Unit<'a> {
    pub module: Module<'a>,
    pub findings: Findings,
    /// How many of its first types are those of the first unit too.
    pub shared_types: usize,
    pub has_sync_scopes: bool,
    /// By provisional [`GlobalId`].
    pub global_uses: OrderedMap<GlobalUse<'a>, FirstUse>,
    /// By provisional `ComdatId`.
    pub comdat_uses: OrderedMap<Text<'a>, Offset>,
    /// By the provisional [`BlockId`] of a `blockaddress`.
    pub block_uses: OrderedMap<(GlobalId, Symbol<'a>), Offset>,
    /// The number of every block of every function, in order; anything for one with a name.
    pub block_numbers: Vec<u32>,
    pub attr_lists: Interner<AttrListId, OpenAttrList>,
    pub attr_groups: Vec<(u32, AttrSetId)>,
    /// The variables that have attributes, by their place in `module`.
    pub variable_attrs: Vec<(GlobalId, AttrListId)>,
    pub nodes: Vec<NodeDefinition>,
    pub references: References,
    /// The nodes that debug records give in place of a value.
    pub empty_locations: Vec<(MdId, Offset)>,
    /// Each `!N` that linking found undefined, with the first entity that uses it.
    pub undefined_nodes: FxHashMap<u32, Offset>,
    /// The first fault that makes the debug info unusable.
    pub debug_fault: Option<(Offset, &'static str)>,
}

/// Packs references to metadata into ids, so that the common ones need no table.
#[derive(Default)]
pub struct References {
    large_numbers: Interner<LargeNumberId, u32>,
    pub expressions: Vec<OpenExpression>,
}

impl References {
    #[inline(always)]
    pub fn numbered(&mut self, number: u32) -> MdId {
        match number as usize {
            small @ ..LARGE_NUMBERS => MdId::new(small),
            _ => self.large(number),
        }
    }

    /// As [`Self::numbered`], for a number of at most seven digits.
    #[inline(always)]
    pub fn short(number: u32) -> MdId {
        MdId::new(number as usize % LARGE_NUMBERS)
    }

    #[cold]
    fn large(&mut self, number: u32) -> MdId {
        MdId::new(LARGE_NUMBERS + self.large_numbers.intern(number).index())
    }

    #[inline]
    pub fn own(node: MdId) -> MdId {
        MdId::new(OWN_NODES + node.index())
    }

    #[inline]
    pub fn node(&self, id: MdId) -> NodeRef {
        match id.index() {
            small @ ..LARGE_NUMBERS => NodeRef::Numbered(small as u32),
            own @ OWN_NODES.. => NodeRef::Own(own - OWN_NODES),
            large => {
                NodeRef::Numbered(self.large_numbers[LargeNumberId::new(large - LARGE_NUMBERS)])
            }
        }
    }

    pub fn open_expression(&mut self, expression: OpenExpression) -> ExprId {
        self.expressions.push(expression);
        ExprId::new(OPEN_EXPRESSIONS + self.expressions.len() - 1)
    }

    /// The place of `id` in `expressions`, unless it is an expression of the unit's own.
    #[inline]
    pub fn open_index(id: ExprId) -> Option<usize> {
        id.index().checked_sub(OPEN_EXPRESSIONS)
    }
}

impl<'a> Unit<'a> {
    #[inline]
    pub fn define_node(&mut self, number: u32, value: MdValue, offset: Offset) {
        if let (Some(run), MdValue::Node(node)) = (self.nodes.last_mut(), value)
            && run.number.checked_add(run.count) == Some(number)
            && run
                .value
                .as_node()
                .is_some_and(|first| first.index() + run.count as usize == node.index())
        {
            run.count += 1;
        } else {
            self.nodes.push(NodeDefinition { number, value, count: 1, offset });
        }
    }

    pub fn use_global(&mut self, usage: GlobalUse<'a>, offset: Offset) -> GlobalId {
        let entry = self.global_uses.entry(usage);
        let id = GlobalId::new(entry.index());
        entry.or_insert(FirstUse { offset, address: None });
        id
    }

    pub fn use_block(&mut self, function: GlobalId, block: Symbol<'a>, offset: Offset) -> BlockId {
        let entry = self.block_uses.entry((function, block));
        let id = BlockId::new(entry.index());
        entry.or_insert(offset);
        id
    }
}
