//! What the way back adds or drops by itself, whatever the MLIR says.

use bstr::ByteSlice;

use super::restore::Counterparts;
use crate::compare::diff::listing::{Line, Subject};
use crate::ir::draft::Draft;
use crate::ir::layout::DataLayout;
use crate::ir::{
    Arena, Body, Global, GlobalKind, InlineAsm, Inst, InstId, Module, Op, Type, TypeId, Value,
};
use crate::options::MlirVersion;
use crate::to_mlir::slot_bytes;
use crate::vocabulary::Flags;
use crate::vocabulary::release::Feature;

/// Whether a property of the module, or a module flag, is the way back's own doing.
pub fn sets_line(
    input: &Module<'_>,
    is_foreign: bool,
    name: &[u8],
    old: Option<Line<'_, '_>>,
) -> bool {
    match name {
        b"Debug Info Version" => old.is_none(),
        b"CodeView" => old.is_none() && input.target().is_coff(),
        b"source_filename" => is_foreign || old.is_none(),
        _ => false,
    }
}

/// Whether the MLIR may say `has_side_effects` of assembly that does not.
pub fn may_be_guarded(asm: &InlineAsm<'_>) -> bool {
    asm.constraints.contains(&b'*') || asm.constraints.contains_str("~{memory}")
}

/// Takes out the uses that guard constrained operations and slots, which only our own way back knows.
pub fn remove_guarding_uses(module: &mut Module<'_>) {
    let is_fake_use = |name: &[u8]| name == b"llvm.fake.use";
    let is_strip = |name: &[u8]| name.starts_with(b"llvm.strip.invariant.group");
    let mut intrinsics = module.globals.items.iter().filter_map(Global::intrinsic_name);
    if !intrinsics.any(|name| is_fake_use(name) || is_strip(name)) {
        return;
    }
    for id in module.globals.ids() {
        let Some(body) = module.globals[id].body() else { continue };
        let name = |inst: &Inst| {
            let name = inst.op.call().and_then(|_| module.intrinsic_name(body.operands(inst)[0]));
            name.unwrap_or_default()
        };
        let mut is_used = Arena::<InstId, bool>::filled(false, body.insts.len());
        let operands = body.insts.items.iter().flat_map(|inst| body.operands(inst));
        operands.filter_map(|it| it.as_inst()).for_each(|id| is_used[id] = true);
        let is_guard = |(id, inst): (InstId, &Inst)| match (inst.op, body.operands(inst)) {
            (Op::Call(_), &[_, Value::Inst(used)]) if !is_used[id] => match &body.insts[used] {
                Inst { op: Op::Alloca { .. }, .. } => is_strip(name(inst)),
                used => {
                    is_fake_use(name(inst))
                        && name(used).starts_with(b"llvm.experimental.constrained.")
                }
            },
            _ => false,
        };
        let is_guard: Arena<InstId, bool> = body.insts.iter().map(is_guard).collect();
        if let Some(body) = module.globals[id].function_mut().and_then(|it| it.body.as_mut()) {
            let mut draft = Draft::new(body);
            draft.insts.items.iter_mut().for_each(|insts| insts.retain(|&id| !is_guard[id]));
            draft.finish();
        }
    }
}

/// Gives a slot the array of bytes that it came back with, if that is the one that guards it.
pub fn expect_guarded_slots(
    expected: &mut Module<'_>,
    returned: &Module<'_>,
    counterparts: &Counterparts,
) {
    let mut layout = DataLayout::of(expected);
    let slots = |body: &Body<'_>| -> Vec<(InstId, TypeId)> {
        let insts = body.blocks.ids().flat_map(|block| body.block_insts(block));
        insts
            .filter_map(|(id, inst)| match inst.op {
                Op::Alloca { element, .. } => Some((id, element)),
                _ => None,
            })
            .collect()
    };
    for (id, &old) in counterparts.iter() {
        let (Some(old), Some(new)) = (old, returned.globals[id].body()) else { continue };
        let wanted = expected.globals[old].body().map(slots).unwrap_or_default();
        for ((slot, held), (_, got)) in wanted.into_iter().zip(slots(new)) {
            let Type::Array { len, element: TypeId::I8 } = returned.types[got] else { continue };
            let measured = layout.layout(&expected.types, held);
            if measured.and_then(|it| slot_bytes(expected, held, it)) != Some(len) {
                continue;
            }
            let bytes = expected.types.intern(Type::Array { len, element: TypeId::I8 });
            let body = expected.globals[old].function_mut().and_then(|it| it.body.as_mut());
            if let Some(Op::Alloca { element, .. }) = body.map(|body| &mut body.insts[slot].op) {
                *element = bytes;
            }
        }
    }
}

/// Whether the stock exporter leaves out this facet of a global's header though the MLIR has it.
pub fn drops_from_header(global: &Global<'_>, name: &[u8]) -> bool {
    matches!((&global.kind, name), (GlobalKind::Alias(_), b"dso_local"))
}

/// Whether the stock exporter of an older release leaves out or respells this facet of a line.
pub fn is_older_form(version: MlirVersion, line: Line<'_, '_>, name: &[u8]) -> bool {
    match name {
        b"!dbg" => !version.has(Feature::PhiLocations) && line.text.contains_str(" = phi "),
        // In its text, the locations that it does not know read as other memory.
        b"memory" => !version.has(Feature::AllMemoryLocations),
        _ => {
            let is_fast_math =
                name == b"fast" || Flags::FAST.words().any(|word| word.as_bytes() == name);
            is_fast_math && !version.has(Feature::StructFastMath) && line.text.contains_str(" { ")
        }
    }
}

/// Whether this facet of a call only spells out what was implied, or is a guard.
pub fn adds_to_call(is_foreign: bool, line: Line<'_, '_>, facet: &[u8]) -> bool {
    let calls = |name: &str| line.text.contains_str(name);
    (facet == b"align 1" && calls(" @llvm.masked."))
        || (facet == b"strictfp" && calls(" @llvm.experimental.constrained."))
        || (is_foreign && facet.starts_with(b"align ") && calls(" @llvm.matrix.column.major."))
        || (is_foreign && facet == b"noinline" && matches!(line.subject, Subject::Inst(_)))
}
