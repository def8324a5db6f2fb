//! Calls of intrinsics.

use super::call::Site;
use super::text::Quoted;
use super::writer::{Writer, put};
use crate::intrinsic::CallForm;
use crate::ir::{GlobalId, TypeId};

impl<'c> Writer<'c> {
    /// Whether an `llvm.*` function needs an `llvm.func`.
    pub fn declares_intrinsic(&self, global: GlobalId) -> bool {
        let signature = self.module.types.signature(self.module.globals[global].value_type);
        signature.is_some_and(|signature| !signature.params.contains(&TypeId::METADATA))
    }

    /// Writes the whole lines of a call or invoke of an intrinsic.
    pub fn intrinsic_call(&mut self, site: &Site<'c>) {
        match self.cx.intrinsics.plan_call(self.module, self.body, site.inst) {
            CallForm::Generic(_) => self.generic_intrinsic_call(site),
            CallForm::Unsupported(construct) => self.refuse(construct),
            _ => self.plain_call(site),
        }
    }

    fn generic_intrinsic_call(&mut self, site: &Site<'c>) {
        let name = self.module.intrinsic_name(site.callee).unwrap_or_default();
        self.start_line(self.values.result(site.id));
        put!(self, "llvm.call_intrinsic ", Quoted(name), "(");
        self.put_values(site.args);
        put!(self, ")");
        self.put_bundles(site);
        self.take_fast_math();
        self.put_dict();
        put!(self, " : ");
        self.put_call_type(site);
        self.lose_call_properties(site);
        self.end_line(site.inst.location);
    }
}
