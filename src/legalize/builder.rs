//! Writes instructions in the place of others, and the bodies of added functions.
//!
//! New blocks go after all others, so every block keeps its id and no `blockaddress` changes.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::Context;
use crate::diag::Site;
use crate::ir::draft::Draft;
use crate::ir::{
    Arg, AttrListId, Attribute, Block, BlockId, Body, Call, Entity, GlobalId, Inst, InstId, Offset,
    Op, Run, TypeId, Value,
};
use crate::vocabulary::{CallingConv, CastOp, Flags, Linkage};

pub struct Builder<'b, 'c, 'a> {
    /// Its module lacks the body that is being written.
    pub cx: &'b mut Context<'c, 'a>,
    pub draft: Draft<'b, 'a>,
    /// Where instructions go.
    pub block: BlockId,
    /// The instruction that is being lowered, whose place in the source new ones take.
    origin: InstId,
}

impl Builder<'_, '_, '_> {
    pub fn inst(&mut self) -> &mut Inst {
        &mut self.draft.body.insts[self.origin]
    }

    pub fn operands(&self) -> Vec<Value> {
        self.draft.operands(self.origin).to_vec()
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.cx.module.type_of(self.draft.body, value)
    }

    pub fn push_inst(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> InstId {
        let id = self.draft.inst(self.origin, op, ty, operands);
        self.draft.insts[self.block].push(id);
        id
    }

    pub fn push(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        Value::Inst(self.push_inst(op, ty, operands))
    }

    /// `value` as a `ty` of the same bits.
    pub fn reinterpret(&mut self, value: Value, ty: TypeId) -> Value {
        match self.type_of(value) == ty {
            true => value,
            false => self.push(Op::Cast(CastOp::BitCast), ty, &[value]),
        }
    }

    /// Calls `operands[0]` with the rest, as `call` says.
    pub fn call(&mut self, call: Call, operands: &[Value]) -> Value {
        let signature = self.cx.module.types.signature(call.signature);
        let result = signature.map_or(TypeId::VOID, |signature| signature.result);
        let call = Call { arg_count: operands.len() as u32 - 1, bundles: Run::default(), ..call };
        let call = self.draft.body.calls.push(call);
        self.push(Op::Call(call), result, operands)
    }

    /// Returns `value`, which may be of no type.
    pub fn ret(&mut self, value: Value) {
        let values = if self.type_of(value) == TypeId::VOID { &[][..] } else { &[value] };
        self.push(Op::Ret, TypeId::VOID, values);
    }

    /// Places the instruction that is being lowered, as it is now.
    pub fn keep(&mut self) {
        self.draft.insts[self.block].push(self.origin);
    }

    /// Places it as another operation, whose result its users then have.
    pub fn keep_as(&mut self, op: Op, operands: &[Value]) {
        self.inst().op = op;
        self.draft.set_operands(self.origin, operands.to_vec());
        self.keep();
    }

    /// Moves its flags and attachments to `heir`.
    pub fn bequeath(&mut self, heir: InstId) {
        let inherited =
            (mem::take(&mut self.inst().flags), mem::take(&mut self.inst().attachments));
        let heir = &mut self.draft.body.insts[heir];
        (heir.flags, heir.attachments) = inherited;
    }

    pub fn new_block(&mut self) -> BlockId {
        let block = self.draft.block(self.block);
        self.draft.order.push(block);
        block
    }

    pub fn branch(&mut self, to: BlockId) {
        self.push(Op::Br, TypeId::VOID, &[Value::Block(to)]);
    }

    pub fn branch_if(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) {
        let operands = [condition, Value::Block(if_true), Value::Block(if_false)];
        self.push(Op::CondBr, TypeId::VOID, &operands);
    }
}

/// A call that says nothing but its type.
pub fn plain_call(signature: TypeId) -> Call {
    let (attributes, calling_conv) = (AttrListId::EMPTY, CallingConv::C);
    Call { signature, attributes, calling_conv, tail: None, arg_count: 0, bundles: Run::default() }
}

impl<'c, 'a> Context<'c, 'a> {
    /// Lets `lower` write what stands for each of `insts`, which are in order.
    pub fn rewrite(
        &mut self,
        function: GlobalId,
        insts: &[InstId],
        mut lower: impl FnMut(&mut Builder<'_, 'c, 'a>),
    ) {
        let mut body = mem::take(self.body_mut(function));
        let mut blocks = Vec::from_iter(insts.iter().map(|&inst| body.block_of(inst)));
        blocks.dedup();
        let old_blocks = body.blocks.len();
        let draft = Draft::new(&mut body);
        let mut builder = Builder { cx: self, draft, block: BlockId::ENTRY, origin: InstId::at(0) };
        // For each edge of a changed block, the blocks that it now leaves.
        let mut edges = FxHashMap::<(BlockId, BlockId), Vec<BlockId>>::default();
        let mut insts = insts.iter().peekable();
        for &block in &blocks {
            let first_added = builder.draft.insts.len();
            builder.block = block;
            for id in mem::take(&mut builder.draft.insts[block]) {
                builder.origin = id;
                if insts.next_if_eq(&&id).is_some() { lower(&mut builder) } else { builder.keep() }
            }
            let draft = &builder.draft;
            for from in [block].into_iter().chain(draft.insts.ids().skip(first_added)) {
                let operands = draft.insts[from].last().map_or(&[][..], |&id| draft.operands(id));
                for to in operands.iter().filter_map(|operand| operand.as_block()) {
                    edges.entry((block, to)).or_default().push(from);
                }
            }
        }
        let mut draft = builder.draft;
        for block in (0..old_blocks).map(BlockId::new) {
            reroute_phis(&mut draft, block, &blocks, &edges);
        }
        draft.finish();
        *self.body_mut(function) = body;
    }

    /// Gives `function` the body that `write` writes.
    pub fn define(&mut self, function: GlobalId, mut write: impl FnMut(&mut Builder<'_, 'c, 'a>)) {
        let global = &mut self.module.globals[function];
        let (signature, offset) = (self.module.types.signature(global.value_type), global.offset);
        let params = signature.iter().flat_map(|signature| &signature.params);
        let mut body =
            Body { args: params.map(|&ty| Arg { ty, name: None }).collect(), ..Body::default() };
        body.blocks.push(Block { insts: Run::between(0, 1), name: None, offset });
        let (flags, operands, attachments) = (Flags::empty(), Run::default(), Run::default());
        let (op, ty, location, name) = (Op::Unreachable, TypeId::VOID, None, None);
        let start =
            body.insts.push(Inst { op, flags, ty, operands, attachments, location, name, offset });
        if let Some(defined) = global.function_mut() {
            defined.body = Some(body);
            self.rewrite(function, &[start], &mut write);
        }
    }

    /// Declares a local function named after `stem`, to be [defined](Self::define).
    pub fn helper(
        &mut self,
        stem: &str,
        signature: TypeId,
        attributes: Vec<Attribute<'a>>,
        offset: Offset,
    ) -> GlobalId {
        let name = self.fresh_name(stem);
        let id = self.function(name, signature, offset);
        self.module.globals[id].properties.linkage = Linkage::Internal;
        self.set_attributes(Site::Global(id), attributes);
        id
    }
}

/// Lets each input from a `changed` block come along each of the edges that stand for it.
fn reroute_phis(
    draft: &mut Draft<'_, '_>,
    block: BlockId,
    changed: &[BlockId],
    edges: &FxHashMap<(BlockId, BlockId), Vec<BlockId>>,
) {
    let is_phi = |&&id: &&InstId| draft.body.insts[id].op == Op::Phi;
    for phi in Vec::from_iter(draft.insts[block].iter().take_while(is_phi).copied()) {
        let (mut operands, mut done) = (Vec::new(), FxHashSet::default());
        for (value, from) in draft.body.incoming(&draft.body.insts[phi]) {
            let sources = match changed.binary_search(&from) {
                Err(_) => &[from][..],
                Ok(_) if done.insert(from) => edges.get(&(from, block)).map_or(&[][..], |it| it),
                Ok(_) => &[],
            };
            operands.extend(sources.iter().flat_map(|&from| [value, Value::Block(from)]));
        }
        if operands != draft.operands(phi) {
            draft.set_operands(phi, operands);
        }
    }
}
