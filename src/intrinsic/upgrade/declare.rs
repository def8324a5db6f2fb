//! Makes the new calls, and declares what they call.

use super::{NewCall, Site, Upgrader};
use crate::intrinsic::{Intrinsic, TABLE_RELEASE};
use crate::ir::{
    AttrListId, AttrSetId, Attribute, Call, ConstKind, Global, GlobalId, Inst, Op, Run, Signature,
    Symbol, Type, TypeId, Value, reserve_sparingly,
};

impl<'a> Upgrader<'_, 'a> {
    /// The instruction for `new`, with the flags, bundles and attachments of the old call.
    pub(super) fn build(&mut self, site: &mut Site<'_, 'a>, new: &NewCall) -> Option<Inst> {
        let old = site.body.calls[site.call];
        let old_signature = self.module.types.signature(old.signature)?;
        let fixed = if old_signature.variadic { old_signature.params.len() } else { usize::MAX };
        let params = new.args.iter().take(fixed).map(|arg| self.module.type_of(site.body, arg.0));
        let variadic = old_signature.variadic;
        let signature = Signature { result: new.result, params: params.collect(), variadic };
        let key = (new.name.clone(), signature);
        let (callee, signature) = match self.addresses.get(&key) {
            Some(&known) => known,
            None => {
                let declared = self.declare(site.callee, new, key.1.clone())?;
                *self.addresses.entry(key).or_insert(declared)
            }
        };

        let attributes = self.moved_attributes(old.attributes, new, new.gained.as_ref());
        let call = Call { signature, attributes, arg_count: new.args.len() as u32, ..old };
        reserve_sparingly(&mut site.body.calls.items, 1);
        let call = site.body.calls.push(call);
        let rest = site.body.operands(&site.inst)[1 + site.args.len()..].to_vec();
        reserve_sparingly(&mut site.body.operands, 1 + new.args.len() + rest.len());
        let operands = [callee].into_iter().chain(new.args.iter().map(|arg| arg.0)).chain(rest);
        let op = match site.inst.op {
            Op::Invoke(_) => Op::Invoke(call),
            Op::CallBr(_) => Op::CallBr(call),
            _ => Op::Call(call),
        };
        let operands = Run::append(&mut site.body.operands, operands);
        Some(Inst { op, ty: new.result, operands, ..site.inst })
    }

    /// The callee for `new` and its type. A new declaration is modelled on the `stale` one.
    fn declare(
        &mut self,
        stale: GlobalId,
        new: &NewCall,
        signature: Signature,
    ) -> Option<(Value, TypeId)> {
        let plain = [b"llvm.", new.name.as_bytes()].concat();
        let proper = match self.goal.resolve(&self.module.types, &plain, &signature) {
            Some((_, proper)) => proper,
            None if Intrinsic::find_in(&plain, TABLE_RELEASE).is_some() => return None,
            None => plain,
        };
        let value_type = self.module.types.intern(Type::Function(signature));
        let symbol = self.symbol_for(proper, value_type);
        let id = match self.declared.get(&symbol) {
            Some(&id) => id,
            None => {
                let name = Symbol::Named(symbol.clone().into());
                let mut global = Global { name, value_type, ..self.module.globals[stale].clone() };
                let function = global.function_mut()?;
                function.attributes = self.moved_attributes(function.attributes, new, None);
                *self.declared.entry(symbol).or_insert(self.module.globals.push(global))
            }
        };
        let pointer = Type::Ptr(self.module.globals[id].properties.address_space);
        let pointer = self.module.types.intern(pointer);
        Some((
            Value::Const(self.module.constants.intern(pointer, ConstKind::Global(id))),
            value_type,
        ))
    }

    /// Structs without names all have one suffix, so LLVM adds a number to tell their calls apart.
    fn symbol_for(&mut self, proper: Vec<u8>, ty: TypeId) -> Vec<u8> {
        let known = self.callees.entry(proper.clone()).or_default();
        let numbered = |number: usize| match number {
            0 => proper.clone(),
            _ => [&proper, format!(".{}", number - 1).as_bytes()].concat(),
        };
        let fits = |symbol: &Vec<u8>| {
            self.declared.get(symbol).is_none_or(|&id| self.module.globals[id].value_type == ty)
        };
        let mut candidates = [0].into_iter().chain(known.len()..).map(numbered);
        known.entry(ty).or_insert_with(|| candidates.find(fits).unwrap_or_default()).clone()
    }

    /// The attributes `old`, with those of each argument at its place in `new`.
    fn moved_attributes(
        &mut self,
        old: AttrListId,
        new: &NewCall,
        gained: Option<&(Attribute<'static>, &[usize])>,
    ) -> AttrListId {
        let attributes = &mut self.module.attributes;
        let list = &attributes[old];
        let result = if new.result == TypeId::VOID { AttrSetId::EMPTY } else { list.result };
        let function = list.function;
        let set_of =
            |position: Option<usize>| position.map_or(AttrSetId::EMPTY, |it| list.param(it));
        let mut params: Vec<_> = new.args.iter().map(|&(_, position)| set_of(position)).collect();
        if let Some((attribute, positions)) = gained {
            for (_, set) in params.iter_mut().enumerate().filter(|(at, _)| positions.contains(at)) {
                *set =
                    attributes.set([&attributes[*set], std::slice::from_ref(attribute)].concat());
            }
        }
        attributes.list(function, result, &params)
    }
}
