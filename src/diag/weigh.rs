//! Weighs a loss by its row of the vocabulary, and by what stands around its site.
//!
//! What takes a look at the whole module to weigh is for `legalize`.

use super::record::{LossRecord, Lost, Site};
use crate::ir::{AttachmentKind, AttrSetId, Attribute, Module};
use crate::vocabulary::{AttrKind, Weight};

impl Lost {
    pub fn weight(self, module: &Module<'_>, site: Site) -> Weight {
        let name = || LossRecord::new(self, site, Weight::Hint).what(module);
        match self {
            Self::Flag(flag) => flag.weight(),
            Self::Attribute(set, position) => attribute(module, set, position as usize, site),
            Self::Attachment(AttachmentKind::Known(kind)) => kind.weight(),
            Self::Attachment(AttachmentKind::Custom(name)) => {
                Weight::of_attachment(&module.texts[name])
            }
            Self::Bundle(tag) => Weight::of_bundle(&module.texts[tag]),
            Self::Convention(_) => Weight::Meaning,
            Self::Tail(kind) => kind.weight(),
            Self::TlsModel(model) => model.weight(),
            Self::Sanitizer(sanitizer) => sanitizer.weight(),
            Self::Property(property) => property.weight(),
            Self::NamedMetadata(_) => Weight::of_named_metadata(&name()[1..]),
            Self::ModuleFlag => Weight::of_module_flag(&name()),
            Self::Instruction | Self::LoopHint(_) => Weight::Hint,
            // Whoever knows that a debugger shows the same without one of these says so.
            Self::Record(_) | Self::Node | Self::Field(_) => Weight::Degrades,
            Self::DebugFlag(_) | Self::DebugInfo(_) => Weight::Degrades,
        }
    }
}

fn attribute(module: &Module<'_>, set: AttrSetId, position: usize, site: Site) -> Weight {
    let sets = &module.attributes;
    let attribute = &sets[set][position];
    let on_call = matches!(site, Site::Inst(..));
    let weight = match attribute {
        // It says where the copy lies among the arguments, and LLVM never asks the callee for it.
        Attribute::Known(AttrKind::Align, _) if sets.has(set, AttrKind::ByVal) => {
            return Weight::Meaning;
        }
        Attribute::Known(kind, _) => kind.weight(on_call),
        Attribute::Custom(key, _) => Weight::of_string_attribute(key, on_call),
    };
    let still_holds = || declared(module, site).is_some_and(|set| sets[set].contains(attribute));
    if weight == Weight::Hint || still_holds() { Weight::Hint } else { weight }
}

/// What the callee's declaration says in the same place, which holds for the call too.
fn declared(module: &Module<'_>, site: Site) -> Option<AttrSetId> {
    let (body, inst) = (module.globals[site.global()?].body()?, site.inst(module)?);
    let call = &body.calls[inst.op.call()?];
    let callee = &module.globals[module.as_global(body.operands(inst)[0])?];
    let list = &module.attributes[callee.function()?.attributes];
    (callee.value_type == call.signature).then(|| match site {
        Site::Argument(_, _, index) => list.param(index as usize),
        Site::CallResult(..) => list.result,
        _ => list.function,
    })
}
