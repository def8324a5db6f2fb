//! Named metadata that LLVM defines: module flags, `!llvm.ident` and `!llvm.commandline`.

use rustc_hash::FxHashMap;

use super::{Check, Errors, Verifier, ensure, fault};
use crate::diag::printable;
use crate::ir::MdValue;
use crate::vocabulary::flag_behavior;

/// The flags that are set, and the pairs of key and value that other flags require.
#[derive(Default)]
struct Flags<'m> {
    values: FxHashMap<&'m [u8], MdValue>,
    required: Vec<(&'m [u8], MdValue)>,
}

impl<'m> Verifier<'m, '_> {
    pub(super) fn named_metadata(&self, errors: &mut Errors) {
        let metadata = &self.module.metadata;
        for named in &metadata.named {
            let offset =
                |value: MdValue| value.as_node().map_or(named.offset, |id| metadata.offset(id));
            match &*named.name {
                b"llvm.module.flags" => {
                    let mut flags = Flags::default();
                    for &flag in &named.operands {
                        errors.note(offset(flag), self.module_flag(flag, &mut flags));
                    }
                    errors.note(named.offset, requirements(&flags));
                }
                b"llvm.ident" | b"llvm.commandline" => {
                    for &entry in &named.operands {
                        if !matches!(metadata.tuple(entry), Some([MdValue::Text(_)])) {
                            let name = printable(&named.name);
                            errors.note(
                                offset(entry),
                                Err(fault!("each entry of `!{name}` must hold one string")),
                            );
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn module_flag(&self, flag: MdValue, flags: &mut Flags<'m>) -> Check {
        let module = self.module;
        let Some(&[merge, MdValue::Text(key), value]) = module.metadata.tuple(flag) else {
            return Err(fault!("a module flag must hold a behavior, a string and a value"));
        };
        let key = &module.texts[key];
        let is_valid = match module.md_int(merge) {
            Some(flag_behavior::REQUIRE) => {
                let Some(&[MdValue::Text(other), wanted]) = module.metadata.tuple(value) else {
                    return Err(fault!("a module flag must require a string and a value"));
                };
                flags.required.push((&module.texts[other], wanted));
                return Ok(());
            }
            Some(flag_behavior::APPEND | flag_behavior::APPEND_UNIQUE) => {
                matches!(value, MdValue::Node(_) | MdValue::Expr(_))
            }
            Some(flag_behavior::MAX | flag_behavior::MIN) => self.is_md_int(value),
            Some(flag_behavior::ERROR..flag_behavior::APPEND) => true,
            _ => {
                return Err(fault!("the behavior of a module flag must be an integer from 1 to 8"));
            }
        };
        let is_valid = is_valid
            && match key {
                b"wchar_size" | b"SemanticInterposition" => self.is_md_int(value),
                b"CG Profile" => (module.metadata.tuple(value).unwrap_or_default().iter())
                    .all(|&edge| self.is_call_edge(edge)),
                _ => true,
            };
        ensure!(is_valid, "the module flag \"{}\" cannot have this value", printable(key));
        ensure!(
            flags.values.insert(key, value).is_none(),
            "the module flag \"{}\" is set twice",
            printable(key)
        );
        Ok(())
    }

    fn is_call_edge(&self, edge: MdValue) -> bool {
        let is_end = |end| matches!(end, MdValue::Null | MdValue::Const(_));
        matches!(self.module.metadata.tuple(edge),
            Some(&[from, to, count]) if is_end(from) && is_end(to) && self.is_md_int(count))
    }
}

fn requirements(flags: &Flags<'_>) -> Check {
    for &(key, wanted) in &flags.required {
        // Only constants are the same just when their ids are.
        let is_met = flags
            .values
            .get(key)
            .is_some_and(|&found| found == wanted || !matches!(wanted, MdValue::Const(_)));
        ensure!(is_met, "the module flag \"{}\" does not have its required value", printable(key));
    }
    Ok(())
}
