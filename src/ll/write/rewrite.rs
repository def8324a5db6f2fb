//! Replaces constants throughout a module.

use crate::ir::{ConstExpr, ConstId, ConstKind, Constant, Global, GlobalKind, Module};

impl<'a> Module<'a> {
    /// The constant `id` with other parts.
    pub fn with_parts(&mut self, id: ConstId, parts: &[ConstId]) -> ConstId {
        let Constant { ty, ref kind } = self.constants[id];
        if self.constants[id].parts() == parts {
            return id;
        }
        let kind = match kind {
            ConstKind::Splat(_) => return self.constants.splat(ty, parts[0]),
            ConstKind::PtrAuth(_) => ConstKind::PtrAuth(parts.into()),
            ConstKind::Expr(expr) => {
                ConstKind::Expr(Box::new(ConstExpr { operands: parts.into(), ..**expr }))
            }
            _ => return self.constants.aggregate(&self.types, ty, parts),
        };
        self.constants.intern(ty, kind)
    }
}

impl Global<'_> {
    /// The constants that it holds outside a body.
    pub fn constants_mut(&mut self) -> impl Iterator<Item = &mut ConstId> {
        let slots = match &mut self.kind {
            GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
            GlobalKind::Function(function) => [
                function.prefix.as_mut(),
                function.prologue.as_mut(),
                function.personality.as_mut(),
            ],
        };
        slots.into_iter().flatten()
    }
}
