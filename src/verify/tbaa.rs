//! Access tags for type-based alias analysis, and the type nodes that they lead to.

use rustc_hash::FxHashSet;

use super::attachments::Role;
use super::{Check, Verifier, ensure, fault};
use crate::ir::MdValue;

/// How many types of an access path are checked. Each tag has a path of its own, so checking all
/// of a long chain would be quadratic.
const MAX_PATH: usize = 128;

impl Verifier<'_, '_> {
    pub(super) fn tbaa_tag(&self, tag: &[MdValue]) -> Check {
        let module = self.module;
        let (base, access, offset, rest) = match *tag {
            [] => return Err(fault!("a TBAA tag cannot be empty")),
            [base @ MdValue::Node(_), access, offset, ref rest @ ..] => {
                (base, access, offset, rest)
            }
            // The old form, a bare scalar type, stands for a tag that accesses all of it.
            _ => return Ok(()),
        };
        let access_type = module.metadata.tuple(access);
        let access_type = access_type.ok_or_else(|| fault!("a TBAA tag needs an access type"))?;
        // In the newer format a type starts with its parent, and a tag holds a size too.
        let has_sizes = matches!(access_type, [MdValue::Node(_), _, _, ..]);
        let (size, flag) =
            rest.split_at_checked(has_sizes.into()).unwrap_or((&[MdValue::Null], &[]));
        ensure!(
            self.is_md_int(offset) && size.iter().all(|&size| self.is_md_int(size)),
            "the offset and size in a TBAA tag must be integers"
        );
        ensure!(
            flag.len() <= 1 && flag.iter().all(|&flag| matches!(module.md_int(flag), Some(0 | 1))),
            "a TBAA tag can end only in a 0 or a 1"
        );
        if has_sizes {
            return Ok(());
        }
        self.tbaa_scalar(access)?;
        self.tbaa_path(base, access, module.md_int(offset).unwrap_or(0))
    }

    /// A scalar type holds a name, a parent and perhaps a zero; its ancestors end in a root.
    fn tbaa_scalar(&self, mut ty: MdValue) -> Check {
        let module = self.module;
        let mut chain = FxHashSet::default();
        while let Some(node) = ty.as_node().filter(|&node| !self.passed.has(node, Role::TbaaScalar))
        {
            match module.metadata.tuple(ty) {
                Some([] | [_]) if !chain.is_empty() => break,
                Some(&[MdValue::Text(_), parent @ MdValue::Node(_), ref offset @ ..])
                    if offset.len() <= 1
                        && offset.iter().all(|&zero| module.md_int(zero) == Some(0)) =>
                {
                    ty = parent;
                }
                _ => return Err(fault!("the access type of a TBAA tag must be a scalar type")),
            }
            ensure!(chain.insert(node), "TBAA types form a cycle");
        }
        chain.into_iter().for_each(|node| self.passed.mark(node, Role::TbaaScalar));
        Ok(())
    }

    /// Follows the fields at `offset` from the base type down to the access type.
    fn tbaa_path(&self, mut ty: MdValue, access: MdValue, mut offset: i128) -> Check {
        let module = self.module;
        // Equal nodes are not merged here as they are in LLVM, so scalars are told by name.
        let name = |ty| module.md_text(*module.metadata.tuple(ty)?.first()?);
        let (mut steps, mut landmark) = (0usize, None);
        while let (Some(node), Some([_, fields @ ..])) = (ty.as_node(), module.metadata.tuple(ty)) {
            if ty == access || offset == 0 && name(ty) == name(access) {
                ensure!(offset == 0, "a TBAA tag points into the middle of a scalar");
                return Ok(());
            }
            ensure!(landmark != Some(node), "TBAA types form a cycle");
            steps += 1;
            if steps == MAX_PATH {
                return Ok(());
            } else if steps.is_power_of_two() {
                landmark = Some(node);
            }
            if let &[parent] = fields {
                ty = parent;
                continue;
            }
            self.passed.once(node, Role::TbaaType, || self.tbaa_fields(fields))?;
            let (fields, _) = fields.as_chunks();
            let start = |[_, start]: &[MdValue; 2]| module.md_int(*start).unwrap_or(0);
            let before = fields.partition_point(|field| start(field) <= offset);
            let Some(field) = fields[..before].last() else { break };
            (ty, offset) = (field[0], offset - start(field));
        }
        Err(fault!("the base type of a TBAA tag does not hold its access type at that offset"))
    }

    fn tbaa_fields(&self, fields: &[MdValue]) -> Check {
        let is_field = |field: &[MdValue]| matches!(*field, [MdValue::Node(_), offset] if self.is_md_int(offset));
        ensure!(
            fields.chunks(2).all(is_field)
                && fields.chunks(2).is_sorted_by_key(|field| self.module.md_int(field[1])),
            "a TBAA struct type must hold types and their offsets, in order"
        );
        Ok(())
    }
}
