//! Brings intrinsics up to LLVM 22 as its own reader does, and to the release that is written for.
//!
//! A declaration is stale if it is an old intrinsic or its suffixes do not spell its type. Each
//! call of one is rewritten by its own type, since one undeclared name may serve several; stale
//! declarations then go. A call that fits no intrinsic is left for a later phase to refuse.

mod adapt;
mod declare;

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::check::is_slot_or_poison;
use super::legacy::{self, Argument, Change};
use super::rewrite::{self, Edits, derived};
use super::{Intrinsic, Standing, TABLE_RELEASE, targets};
use crate::diag::{Findings, Ledger};
use crate::ir::layout::DataLayout;
use crate::ir::{
    Access, Align, Arena, AttrListId, AttrSetId, AttrValue, Attribute, Body, CallId, ConstId,
    ConstKind, Entity, Fields, Global, GlobalId, Inst, InstId, Module, Op, Run, Signature, Type,
    TypeId, Types, Value, sign_extend,
};
use crate::options::MlirVersion;
use crate::parallel;
use crate::vocabulary::release::LlvmVersion;
use crate::vocabulary::{AttrKind, BinaryOp, CastOp, Ordering};

/// Runs right after reading. A call stays as it is if LLVM 22, a later release or that of
/// `release` takes it. Looks at no function body unless some declaration is stale.
pub fn upgrade(module: &mut Module<'_>, release: MlirVersion, findings: &mut Findings) {
    rewrite_calls(module, Goal { release: release.llvm(), is_exact: false }, findings);
}

/// Gives the calls that the LLVM of `release` does not take their equal in it, where there is one.
pub fn retarget(module: &mut Module<'_>, release: MlirVersion, findings: &mut Findings) {
    rewrite_calls(module, Goal { release: release.llvm(), is_exact: true }, findings);
}

#[derive(Clone, Copy)]
struct Goal {
    release: LlvmVersion,
    /// Whether no other release will do.
    is_exact: bool,
}

impl Goal {
    /// The intrinsic that `symbol` is at this type, and its proper symbol.
    fn resolve(
        self,
        types: &Types<'_>,
        symbol: &[u8],
        signature: &Signature,
    ) -> Option<(Intrinsic, Vec<u8>)> {
        let fitting = |it: Option<Intrinsic>| Some((it?, it?.symbol(types, signature)?));
        let in_release = |symbol: &[u8], release| fitting(Intrinsic::find_in(symbol, release));
        fitting(Intrinsic::find(symbol)).or_else(|| in_release(symbol, self.release)).or_else(
            || {
                let mut later = (TABLE_RELEASE.0..=*targets::RELEASES.end()).map(LlvmVersion);
                let found = later.find_map(|release| in_release(symbol, release))?;
                // A later release may have added the first suffix.
                in_release(&[b"llvm.", found.0.name.as_bytes()].concat(), self.release)
                    .or(Some(found))
            },
        )
    }

    fn change_for(self, types: &Types<'_>, symbol: &[u8], signature: &Signature) -> Option<Change> {
        legacy::change_for(symbol, signature).or_else(|| {
            let resolved = self.resolve(types, symbol, signature);
            match Standing::of(types, symbol, signature, self.release) {
                _ if resolved.is_some() && !self.is_exact => None,
                Standing::TooNew => legacy::older_form(resolved?.0),
                Standing::OtherType => {
                    legacy::is_retyped(Intrinsic::find_in(symbol, self.release)?)
                        .then_some(Change::Adapt)
                }
                Standing::Accepted | Standing::Removed => None,
            }
        })
    }

    fn is_stale(self, module: &Module<'_>, global: &Global<'_>) -> bool {
        let (Some(symbol), None) = (global.intrinsic_name(), global.body()) else { return false };
        let Some(signature) = module.types.signature(global.value_type) else { return false };
        self.change_for(&module.types, symbol, signature).is_some()
            || match self.resolve(&module.types, symbol, signature) {
                Some((_, proper)) => proper != symbol,
                None => returns_named_struct(module, &symbol[b"llvm.".len()..], signature.result),
            }
    }
}

fn rewrite_calls(module: &mut Module<'_>, goal: Goal, findings: &mut Findings) {
    let globals = &module.globals.items;
    let stale: Arena<GlobalId, bool> =
        parallel::filter_map(globals.len(), |index| Some(goal.is_stale(module, &globals[index])))
            .into();
    if !stale.items.contains(&true) {
        return;
    }
    let current = module.globals.iter().filter(|&(id, _)| !stale[id]);
    let declared =
        current.filter_map(|(id, it)| Some((it.intrinsic_name()?.to_vec(), id))).collect();
    let callee = |kind: &ConstKind<'_>| match *kind {
        ConstKind::Global(global) if stale[global] => Some(global),
        _ => None,
    };
    let callees: Arena<ConstId, _> =
        module.constants.table.iter().map(|(_, constant)| callee(&constant.kind)).collect();
    let names_stale = |id: ConstId| module.constants[id].kind.global().is_some_and(|it| stale[it]);
    let naming: Arena<ConstId, bool> = callees.ids().map(names_stale).collect();
    let is_stale = |value: &Value| value.as_const().is_some_and(|it| naming[it]);
    let users = parallel::filter_map(globals.len(), |index| {
        globals[index].body()?.operands.iter().any(is_stale).then(|| GlobalId::new(index))
    });
    let ledger = &mut findings.ledger;
    let mut upgrader = Upgrader {
        layout: DataLayout::of(module),
        module,
        ledger,
        goal,
        caller: AttrSetId::EMPTY,
        declared,
        changes: FxHashMap::default(),
        callees: FxHashMap::default(),
        addresses: FxHashMap::default(),
    };
    for &id in &users {
        let Some(function) = upgrader.module.globals[id].function_mut() else { continue };
        let Some(mut body) = function.body.take() else { continue };
        upgrader.caller = upgrader.module.attributes[function.attributes].function;
        upgrader.upgrade_body(&mut body, &callees);
        if let Some(function) = upgrader.module.globals[id].function_mut() {
            function.body = Some(body);
        }
    }
    rewrite::remove_unused(module, stale, &users);
}

/// Several results were once allowed to be any struct of their types. `name` is without `llvm.`.
fn returns_named_struct(module: &Module<'_>, name: &[u8], result: TypeId) -> bool {
    matches!(module.types[result], Type::Named(_))
        && Intrinsic::find_in(&[b"llvm.", name].concat(), TABLE_RELEASE)
            .is_some_and(|it| it.scheme().results.len() > 1)
}

struct Upgrader<'m, 'a> {
    module: &'m mut Module<'a>,
    ledger: &'m mut Ledger,
    layout: DataLayout,
    goal: Goal,
    /// The attributes of the function whose body is rewritten.
    caller: AttrSetId,
    /// The intrinsics that are declared under their proper symbols.
    declared: FxHashMap<Vec<u8>, GlobalId>,
    /// For each stale declaration and type that it is called at.
    changes: FxHashMap<(GlobalId, TypeId), Upgrade>,
    /// For each proper symbol, the types that it is called at, with their symbols.
    callees: FxHashMap<Vec<u8>, FxHashMap<TypeId, Vec<u8>>>,
    /// The callee and its type, for each name and signature that a new call has had.
    addresses: FxHashMap<(Cow<'static, str>, Signature), (Value, TypeId)>,
}

/// The change to a call, and the callee's own name.
type Upgrade = (Option<Change>, Option<&'static str>);

/// A call of a stale declaration.
struct Site<'b, 'a> {
    body: &'b mut Body<'a>,
    edits: &'b mut Edits,
    id: InstId,
    inst: Inst,
    call: CallId,
    callee: GlobalId,
    args: Vec<Value>,
}

/// The call that takes its place.
struct NewCall {
    name: Cow<'static, str>,
    result: TypeId,
    /// Each with the position of the old argument whose attributes it takes.
    args: Vec<(Value, Option<usize>)>,
    /// An attribute that the arguments at these positions gain.
    gained: Option<(Attribute<'static>, &'static [usize])>,
}

impl Site<'_, '_> {
    /// A call of `name` with the same result, and all arguments but the one at `dropped`.
    fn call_of(&self, name: impl Into<Cow<'static, str>>, dropped: Option<usize>) -> NewCall {
        let kept = self.args.iter().enumerate().filter(|&(index, _)| Some(index) != dropped);
        let args = kept.map(|(index, &arg)| (arg, Some(index))).collect();
        NewCall { name: name.into(), result: self.inst.ty, args, gained: None }
    }

    fn is_invoke(&self) -> bool {
        self.inst.op.is_terminator()
    }

    fn insert(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        let inst = derived(self.body, &self.inst, op, ty, operands);
        self.edits.insert_before(self.body, self.id, inst)
    }

    /// Makes the old call another instruction with the same result.
    fn replace(&mut self, op: Op, operands: &[Value]) {
        let inst = derived(self.body, &self.inst, op, self.inst.ty, operands);
        self.body.insts[self.id] = Inst { name: self.inst.name, ..inst };
    }
}

impl<'a> Upgrader<'_, 'a> {
    fn upgrade_body(&mut self, body: &mut Body<'a>, callees: &Arena<ConstId, Option<GlobalId>>) {
        let mut edits = Edits::default();
        let mut used = None;
        for id in body.insts.ids() {
            let inst = body.insts[id];
            let Some(call) = inst.op.call() else { continue };
            let Some(callee) = body.operands(&inst)[0].as_const().and_then(|it| callees[it]) else {
                continue;
            };
            let args = body.call_args(&inst, call).to_vec();
            let mut site = Site { body, edits: &mut edits, id, inst, call, callee, args };
            self.upgrade_call(&mut site, &mut used);
        }
        edits.apply(body);
    }

    /// `None` if the call is malformed, and so is left as it is.
    fn upgrade_call(
        &mut self,
        site: &mut Site<'_, 'a>,
        used: &mut Option<FxHashSet<InstId>>,
    ) -> Option<()> {
        let symbol = self.module.globals[site.callee].intrinsic_name()?;
        let ty = site.body.calls[site.call].signature;
        let signature = self.module.types.signature(ty)?;
        let (change, own_name) = *(self.changes.entry((site.callee, ty))).or_insert_with(|| {
            let own = self.goal.resolve(&self.module.types, symbol, signature).map(|(it, _)| it);
            let own = own.or_else(|| Intrinsic::find_in(symbol, TABLE_RELEASE));
            (self.goal.change_for(&self.module.types, symbol, signature), own.map(|it| it.name))
        });
        let new = match change {
            None => site.call_of(own_name?, None),
            Some(Change::Rename(name)) => site.call_of(name, None),
            Some(Change::Call(name, args)) => {
                let args = args.iter().map(|&arg| self.argument(site, arg)).collect::<Option<_>>();
                NewCall { args: args?, ..site.call_of(name, None) }
            }
            Some(Change::Alignment(position, pointers)) => {
                let align = match self.module.as_int(*site.args.get(position)?)? {
                    0 if matches!(own_name?, "masked.gather" | "masked.scatter") => {
                        self.lane_alignment(site)
                    }
                    bytes => Align::from_bytes(bytes),
                };
                let attribute =
                    |align: Align| Attribute::Known(AttrKind::Align, AttrValue::Int(align.bytes()));
                let gained = align.map(|align| (attribute(align), pointers));
                NewCall { gained, ..site.call_of(own_name?, Some(position)) }
            }
            Some(Change::Pointee(pointer)) => {
                let pointee = Type::Int(legacy::pointee_bits(symbol)?);
                let pointee = AttrValue::Type(self.module.types.intern(pointee));
                let gained = Some((Attribute::Known(AttrKind::ElementType, pointee), pointer));
                NewCall { gained, ..site.call_of(own_name?, None) }
            }
            Some(Change::Splice) => self.splice(site)?,
            Some(_) if site.is_invoke() => return None,
            Some(Change::Lifetime) => {
                let slot = self.strip_casts(site.body, *site.args.get(1)?);
                if slot.as_const().is_some() || !is_slot_or_poison(self.module, site.body, slot) {
                    return self.remove(site);
                }
                // LLVM makes a new call, which has only the old one's location.
                let call = &mut site.body.calls[site.call];
                (call.attributes, call.tail) = (AttrListId::EMPTY, None);
                site.inst.attachments = Run::default();
                NewCall { args: vec![(slot, Some(1))], ..site.call_of(own_name?, None) }
            }
            Some(Change::CoroEnd) => {
                let operands = site.body.operands.iter();
                let used =
                    used.get_or_insert_with(|| operands.filter_map(|v| v.as_inst()).collect());
                return self.coro_end(site, used.contains(&site.id));
            }
            Some(Change::Adapt) => {
                return self.adapt(site, Intrinsic::find_in(symbol, self.goal.release)?);
            }
            Some(Change::MaskedDivision(op)) => return self.masked_division(site, op),
            Some(Change::Bmi2(stem)) => self.bmi2(site, stem)?,
            Some(Change::HalfPredicate(name)) => self.half_predicate(site, name)?,
            Some(Change::Remove) => return self.remove(site),
            Some(Change::Cast(cast)) => {
                let &[value] = &site.args[..] else { return None };
                let same = self.module.type_of(site.body, value) == site.inst.ty;
                site.replace(Op::Cast(if same { CastOp::BitCast } else { cast }), &[value]);
                return Some(());
            }
            Some(Change::Atomic(op)) => {
                let &[address, value] = &site.args[..] else { return None };
                let bytes =
                    if matches!(site.inst.ty, TypeId::DOUBLE | TypeId::I64) { 8 } else { 4 };
                let plain = Access::plain(Align::from_bytes(bytes)?);
                let access = Access { ordering: Some(Ordering::SeqCst), rmw: Some(op), ..plain };
                site.replace(Op::AtomicRmw(access), &[address, value]);
                return Some(());
            }
        };
        if returns_named_struct(self.module, new.name.as_bytes(), new.result) {
            return self.repack_result(site, new);
        }
        site.body.insts[site.id] = self.build(site, &new)?;
        Some(())
    }

    fn argument(
        &mut self,
        site: &mut Site<'_, 'a>,
        arg: Argument,
    ) -> Option<(Value, Option<usize>)> {
        let ty = match arg {
            Argument::Old(index) => return Some((*site.args.get(index)?, Some(index))),
            Argument::Mask(mask, vector) => {
                let vector = self.module.type_of(site.body, *site.args.get(vector)?);
                let ty = self.module.types.shaped_like(vector, TypeId::I1);
                return Some((self.convert(site, *site.args.get(mask)?, ty)?, None));
            }
            Argument::False => TypeId::I1,
            Argument::Zero => TypeId::I32,
            Argument::Null(ty) => ty,
        };
        Some((Value::Const(self.module.constants.zero(&self.module.types, ty)), None))
    }

    fn int(&mut self, ty: TypeId, value: i64) -> Value {
        Value::Const(self.module.constants.int(&self.module.types, ty, value))
    }

    /// What `value` is a cast of, or an element at offset zero of.
    fn strip_casts(&self, body: &Body<'_>, mut value: Value) -> Value {
        /// Unverified code may have a cycle of casts, and real chains are short.
        const LONGEST_CHAIN: usize = 256;
        let is_zero = |index: &Value| self.module.as_int(*index) == Some(0);
        for _ in 0..LONGEST_CHAIN {
            let Some(inst) = value.as_inst().map(|id| &body.insts[id]) else { break };
            value = match (inst.op, body.operands(inst)) {
                (Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast), &[source]) => source,
                (Op::Gep { .. }, [base, indices @ ..]) if indices.iter().all(is_zero) => *base,
                _ => break,
            };
        }
        value
    }

    fn remove(&mut self, site: &mut Site<'_, 'a>) -> Option<()> {
        let symbol = self.module.globals[site.callee].intrinsic_name()?;
        (site.inst.ty == TypeId::VOID).then(|| {
            self.ledger.lose(symbol, "call", site.inst.offset);
            site.edits.remove(site.id);
        })
    }

    fn splice(&mut self, site: &Site<'_, 'a>) -> Option<NewCall> {
        let offset = sign_extend(self.module.as_int(*site.args.get(2)?)?, 32);
        let name = if offset < 0 { "vector.splice.right" } else { "vector.splice.left" };
        let mut new = site.call_of(name, None);
        new.args[2].0 = self.int(TypeId::I32, offset.abs());
        Some(new)
    }

    /// What an alignment of 0 meant to a gather or a scatter.
    fn lane_alignment(&mut self, site: &Site<'_, 'a>) -> Option<Align> {
        let data = match site.inst.ty {
            TypeId::VOID => self.module.type_of(site.body, site.args[0]),
            result => result,
        };
        Some(self.layout.layout(&self.module.types, self.module.types.scalar(data))?.align)
    }

    /// SVE changes a predicate's type only by way of the one with a lane for each byte.
    fn half_predicate(&mut self, site: &mut Site<'_, 'a>, name: &'static str) -> Option<NewCall> {
        let mut predicate = *site.args.get(1)?;
        for (step, len) in
            [("aarch64.sve.convert.to.svbool", 16), ("aarch64.sve.convert.from.svbool", 4)]
        {
            let result =
                self.module.types.intern(Type::Vector { len, scalable: true, element: TypeId::I1 });
            let step =
                NewCall { result, args: vec![(predicate, None)], ..site.call_of(step, None) };
            predicate = self.call_before(site, &step)?;
        }
        let mut new = site.call_of(name, None);
        new.args[1] = (predicate, None);
        Some(new)
    }

    fn call_before(&mut self, site: &mut Site<'_, 'a>, new: &NewCall) -> Option<Value> {
        let call = Inst { name: None, ..self.build(site, new)? };
        Some(site.edits.insert_before(site.body, site.id, call))
    }

    fn coro_end(&mut self, site: &mut Site<'_, 'a>, is_used: bool) -> Option<()> {
        let mut end = NewCall { result: TypeId::VOID, ..site.call_of("coro.end", None) };
        if end.args.len() == 2 {
            end.args.push(self.argument(site, Argument::Null(TypeId::TOKEN))?);
        }
        let end = Inst { name: None, ..self.build(site, &end)? };
        if !is_used {
            site.body.insts[site.id] = end;
            return Some(());
        }
        site.edits.insert_before(site.body, site.id, end);
        let in_ramp = NewCall { args: Vec::new(), ..site.call_of("coro.is_in_ramp", None) };
        let in_ramp = self.call_before(site, &in_ramp)?;
        site.replace(Op::Binary(BinaryOp::Xor), &[in_ramp, self.int(TypeId::I1, 1)]);
        Some(())
    }

    /// Calls for a literal struct, and copies that into the named one field by field.
    fn repack_result(&mut self, site: &mut Site<'_, 'a>, new: NewCall) -> Option<()> {
        let fields = self.module.types.fields(new.result).filter(|_| !site.is_invoke())?.clone();
        let result =
            self.module.types.intern(Type::Struct(Fields { packed: false, ..fields.clone() }));
        let results = self.call_before(site, &NewCall { result, ..new })?;
        let mut copy = Value::Const(self.module.constants.intern(site.inst.ty, ConstKind::Poison));
        for (position, &ty) in fields.types.iter().enumerate() {
            let index = self.int(TypeId::I32, position as i64);
            let field = site.insert(Op::ExtractValue, ty, &[results, index]);
            match position + 1 == fields.types.len() {
                true => site.replace(Op::InsertValue, &[copy, field, index]),
                false => copy = site.insert(Op::InsertValue, site.inst.ty, &[copy, field, index]),
            }
        }
        Some(())
    }
}
