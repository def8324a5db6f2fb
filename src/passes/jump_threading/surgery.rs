//! Copies the blocks, moves the edges and repairs SSA form.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Thread;
use crate::analysis::Cfg;
use crate::ir::{BlockId, Body, ConstKind, Inst, InstId, Op, TypeId, Value};
use crate::passes::Context;
use crate::passes::edit::Editor;
use crate::passes::ssa::{self, Access, Action, Variable};

pub fn apply<'a>(
    context: &mut Context<'_, 'a>,
    body: &Body<'a>,
    threads: &[Thread],
) -> Option<Editor<'a>> {
    let mut surgery = Surgery {
        editor: Editor::new(body),
        variables: Vec::new(),
        variable_of: FxHashMap::default(),
        accesses: Vec::new(),
        redirected: FxHashMap::default(),
        copies: FxHashMap::default(),
    };
    for thread in threads {
        surgery.copy_block(context, body, thread);
    }
    surgery.redirect_edges(body);
    let cfg = surgery.remove_dead_blocks();
    surgery.repair_ssa(context, &cfg)
}

struct Surgery<'a> {
    editor: Editor<'a>,
    /// Each value of a copied block is a variable, which the block and its copies write.
    variables: Vec<Variable>,
    variable_of: FxHashMap<InstId, usize>,
    accesses: Vec<Access>,
    /// The copy that takes over each edge.
    redirected: FxHashMap<(BlockId, BlockId), BlockId>,
    /// For an edge out of a copied block, the copies that have such an edge, and whether they have
    /// just one however many the block has.
    copies: FxHashMap<(BlockId, BlockId), Vec<(BlockId, bool)>>,
}

impl<'a> Surgery<'a> {
    /// The copies still name the original's values; `repair_ssa` changes that.
    fn copy_block(&mut self, context: &mut Context<'_, 'a>, body: &Body<'a>, thread: &Thread) {
        let block = thread.block;
        let copy = self.editor.add_block(block, ".thread");
        self.redirected.extend(thread.predecessors.iter().map(|&from| ((from, block), copy)));
        let mut successors: Vec<_> =
            thread.destination.map_or_else(|| body.successors(block).collect(), |to| vec![to]);
        successors.dedup();
        for to in successors {
            self.copies.entry((block, to)).or_default().push((copy, thread.destination.is_some()));
        }
        for (id, inst) in body.block_insts(block) {
            let constant = thread.constants.iter().find(|constant| constant.0 == id);
            let value = if let Some(&(_, bits)) = constant {
                context.constant(inst.ty, ConstKind::Int(bits))
            } else {
                let new = match thread.destination {
                    Some(to) if inst.op.is_terminator() => {
                        self.editor.create(id, Op::Br, TypeId::VOID, &[Value::Block(to)])
                    }
                    _ => self.copy_inst(body, inst, thread),
                };
                self.editor.append(copy, new);
                Value::Inst(new)
            };
            if inst.ty != TypeId::VOID {
                let variable = *self.variable_of.entry(id).or_insert(self.variables.len());
                if variable == self.variables.len() {
                    self.variables.push(Variable { ty: inst.ty, origin: id });
                    self.accesses.push(Access {
                        variable,
                        block,
                        action: Action::Write(Value::Inst(id)),
                    });
                }
                self.accesses.push(Access { variable, block: copy, action: Action::Write(value) });
            }
        }
    }

    fn copy_inst(&mut self, body: &Body<'a>, inst: &Inst, thread: &Thread) -> InstId {
        let mut model = Inst { name: self.editor.derive_name(inst.name, ""), ..*inst };
        match inst.op {
            Op::Phi => {
                let ours = body
                    .incoming(inst)
                    .filter(|(_, from)| thread.predecessors.binary_search(from).is_ok());
                let operands: Vec<_> =
                    ours.flat_map(|(value, from)| [value, Value::Block(from)]).collect();
                return self.editor.add(model, &operands);
            }
            Op::Call(call) => model.op = Op::Call(self.editor.body.calls.push(body.calls[call])),
            _ => {}
        }
        self.editor.add(model, body.operands(inst))
    }

    /// Moves the threaded edges, and brings the phis of the original blocks in line.
    fn redirect_edges(&mut self, body: &Body<'a>) {
        for block in body.blocks.ids() {
            for operand in self.editor.operands_mut(body.terminator(block)) {
                if let Value::Block(to) = operand {
                    *to = *self.redirected.get(&(block, *to)).unwrap_or(to);
                }
            }
            for (id, phi) in body.phis(block) {
                let mut operands = Vec::new();
                let mut served = FxHashSet::default();
                for (value, from) in body.incoming(phi) {
                    if !self.redirected.contains_key(&(from, block)) {
                        operands.extend([value, Value::Block(from)]);
                    }
                    for &(copy, has_one_edge) in
                        self.copies.get(&(from, block)).into_iter().flatten()
                    {
                        if served.insert(copy) || !has_one_edge {
                            operands.extend([value, Value::Block(copy)]);
                        }
                    }
                }
                self.editor.set_operands(id, &operands);
            }
        }
    }

    fn graph(&self) -> Cfg {
        let editor = &self.editor;
        Cfg::from_successors(editor.body.blocks.len(), |block| {
            let terminator = editor.terminator(block).into_iter();
            terminator.flat_map(|id| editor.operands(id)).filter_map(|operand| operand.as_block())
        })
    }

    /// Returns the graph of what is left.
    fn remove_dead_blocks(&mut self) -> Cfg {
        let cfg = self.graph();
        for block in self.editor.body.blocks.ids() {
            if !cfg.is_reachable(block) {
                self.editor.clear_block(block);
            }
            for phi in self.editor.phis(block) {
                let pairs = self.editor.operands(phi).chunks(2);
                let live = pairs
                    .filter(|pair| pair[1].as_block().is_some_and(|from| cfg.is_reachable(from)));
                let operands: Vec<_> = live.flatten().copied().collect();
                self.editor.set_operands(phi, &operands);
            }
        }
        self.graph()
    }

    fn repair_ssa(mut self, context: &mut Context<'_, 'a>, cfg: &Cfg) -> Option<Editor<'a>> {
        let (writes, mut uses, mut phis) = (self.accesses.len(), Vec::new(), Vec::new());
        for block in self.editor.body.blocks.ids() {
            for id in self.editor.insts(block) {
                let (op, operands) = (self.editor.body.insts[id].op, self.editor.operands(id));
                phis.extend((op == Op::Phi).then_some(id));
                for (index, operand) in operands.iter().enumerate() {
                    let Some(&variable) =
                        operand.as_inst().and_then(|id| self.variable_of.get(&id))
                    else {
                        continue;
                    };
                    let (block, action) = match op {
                        Op::Phi => (operands[index + 1].as_block()?, Action::Read),
                        Op::Record(_) => (block, Action::Peek),
                        _ => (block, Action::Read),
                    };
                    self.accesses.push(Access { variable, block, action });
                    uses.push((id, index));
                }
            }
        }
        let mut editor = self.editor;
        let solution = ssa::solve(context, &mut editor, cfg, &self.variables, &self.accesses)?;
        for (&(id, index), value) in uses.iter().zip(&solution.values[writes..]) {
            match value {
                Some(value) => editor.operands_mut(id)[index] = *value,
                None => drop(
                    editor
                        .doomed_records
                        .insert(id, "its value differs by path, and no phi merges it"),
                ),
            }
        }
        phis.extend(solution.phis.iter().map(|phi| phi.inst));
        editor.fold_phis(&phis);
        Some(editor)
    }
}
