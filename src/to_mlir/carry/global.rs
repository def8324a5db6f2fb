//! A global's operation with its cargo, or else its stand-in.

use rustc_hash::FxHashMap;

use super::Carrier;
use super::cargo::{Cargo, Place};
use super::encode::{Encoder, number};
use crate::diag::{LossRecord, Lost, Site};
use crate::ir::{
    AttachmentKind, ConstId, ConstKind, Global, GlobalId, GlobalKind, MdValue, TypeId,
    find_attachment,
};
use crate::mlir::dialect::carrier::{OPERATION_PREFIX, cargo, key, operation};
use crate::mlir::dialect::{Key, llvm};
use crate::mlir::op::{Attr, Op, OpId};
use crate::to_mlir::leftovers::Leftovers;
use crate::to_mlir::types::ty;
use crate::to_mlir::writer::Writer;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{Flags, Linkage, MdKind, Property, Weight};

impl<'c> Writer<'c> {
    /// Converts the global in hand, and loses nothing.
    pub fn carried_global(&mut self, carrier: &'c Carrier) -> OpId {
        let (id, global) = (self.global, &self.module.globals[self.global]);
        let is_stand_in = carrier.formless.has_global(id);
        self.carrying = Default::default();
        self.findings.ledger.defer();
        let op = if is_stand_in { self.stand_in_global(global) } else { self.own_operation() };
        let (own, inner): (Vec<_>, Vec<_>) = (self.findings.ledger.stop_deferring().into_iter())
            .partition(|it| {
                matches!(it.site, Site::Global(_) | Site::Parameter(..) | Site::Result(_))
            });
        self.carry_expressions(carrier, &inner);
        self.mark_edges(carrier, self.ops.ops[op].regions);

        let has = |property| own.iter().any(|it| it.lost == Lost::Property(property));
        // MLIR's inliner leaves alone what has a personality. It would not move the stand-in of a
        // stack slot out of a loop, nor keep a tag unique.
        let has_odd_slot = (self.ops.pool.texts.items.iter())
            .any(|name| name.strip_prefix(OPERATION_PREFIX.as_bytes()) == Some(b"alloca"));
        let must_stay = global.body().is_some()
            && (has(Property::Personality)
                || has_odd_slot
                || !self.cx.has(Feature::BlockAddresses)
                    && carrier.formless.has_addressed_blocks(id));
        if must_stay && self.ops.property(&self.ops.ops[op], Key::Personality).is_none() {
            let own = self.ops.ops[op].properties;
            self.ops.properties.extend_from_within(own.range());
            self.set_symbol(Key::Personality, id);
            self.ops.ops[op].properties = self.ops.claim().0;
        }
        let is_owner = self.carrying.is_owner;
        let mut to = self.encoder(carrier);
        to.put_unit(cargo::NAMELESS, global.name.text().is_none());
        if is_owner {
            to.put(cargo::OWNER, number(id));
        }
        to.amend(op);

        let unknown = to.put_header(id, &own, is_stand_in);
        if let Some(function) = global.function().filter(|_| must_stay) {
            let personality = function.personality.map_or(Attr::Unit, |it| to.constant(it));
            to.put(cargo::PERSONALITY, personality);
        }
        if is_stand_in || must_stay || own.iter().any(|it| it.weight == Weight::Meaning) {
            let symbol = to.symbol(id);
            to.put(key::SYMBOL, symbol);
            let companion = self.ops.unlisted(operation::SYMBOL);
            self.carrying.companion = Some(self.ops.push(companion));
        } else {
            to.amend(op);
        }
        unknown.into_iter().for_each(|record| self.findings.ledger.record(self.module, record));
        op
    }

    /// The declaration of a byte, so that others can take its address.
    fn stand_in_global(&mut self, global: &'c Global<'c>) -> OpId {
        self.left = Leftovers::new(Site::Global(self.global), Flags::empty(), &[]);
        let (regions, first) = (self.ops.one_region([]), self.ops.properties.len());
        self.take_symbol(global, &llvm::GLOBAL);
        self.take_placement(global);
        let mut taken = self.ops.properties.split_off(first);
        taken.retain(|&(key, _)| key != Key::Linkage);
        self.ops.properties.append(&mut taken);
        self.set_case(Key::Linkage, Linkage::External.mlir());
        self.ops.set(Key::GlobalType, Attr::Type(ty(TypeId::I8)));
        self.ops.set(Key::AddrSpace, Attr::i32(global.properties.address_space as i32));
        self.ops.push(Op { regions, ..Op::new(&llvm::GLOBAL) })
    }

    /// Gives the operations of constant expressions what `records` say that they lack.
    fn carry_expressions(&mut self, carrier: &'c Carrier, records: &[LossRecord]) {
        let mut lost = FxHashMap::<_, (ConstId, Flags)>::default();
        for record in records {
            let Site::Constant(_, id) = record.site else { continue };
            let Some(value) = self.values.constant(id) else { continue };
            let flags = &mut lost.entry(value).or_insert((id, Flags::empty())).1;
            if let Lost::Flag(flag) = record.lost {
                *flags |= flag;
            }
        }
        for op in self.ops.ops.ids().filter(|_| !lost.is_empty()) {
            let result = self.ops.list(self.ops.ops[op].results).first();
            if let Some(&(id, flags)) = result.and_then(|result| lost.get(result))
                && let ConstKind::Expr(expr) = &self.module.constants[id].kind
            {
                let mut to = self.encoder(carrier);
                to.put_flags(flags);
                to.put_in_range(expr.in_range);
                to.amend(op);
            }
        }
    }
}

impl<'c> Encoder<'_, 'c> {
    /// Puts what `records` name, and for a stand-in all that a declaration lacks. Gives back the
    /// records that the format has no place for.
    fn put_header(
        &mut self,
        id: GlobalId,
        records: &[LossRecord],
        is_stand_in: bool,
    ) -> Vec<LossRecord> {
        let (module, global) = (self.module, &self.module.globals[id]);
        let (properties, mut cargo) = (&global.properties, Cargo::default());
        let mut rest = Vec::from_iter(records.iter().copied().filter(|it| !cargo.add(it)));
        let mut take = |is_wanted: &dyn Fn(Lost) -> bool| {
            let before = rest.len();
            rest.retain(|record| !is_wanted(record.lost));
            rest.len() < before
        };
        if take(&|it| matches!(it, Lost::TlsModel(_) | Lost::Property(Property::ThreadLocal))) {
            self.put_word(cargo::THREAD_LOCAL, properties.thread_local.map(|it| it.ll()));
        }
        if take(&|it| matches!(it, Lost::Property(Property::DllImport | Property::DllExport))) {
            self.put_word(cargo::DLL_STORAGE, properties.dll_storage.map(|it| it.ll()));
        }
        let has_sanitizers = take(&|it| matches!(it, Lost::Sanitizer(_)));
        let mut take = |property| take(&|it| it == Lost::Property(property));
        self.put_text(
            cargo::PARTITION,
            take(Property::Partition).then_some(()).and(properties.partition.as_deref()),
        );
        self.put_text(
            cargo::SECTION,
            take(Property::Section).then_some(()).and(properties.section.as_deref()),
        );
        if let Some(align) = properties.preferred_align {
            self.put(cargo::PREFERRED_ALIGN, Attr::I64(align.bytes() as i64));
        }
        if is_stand_in {
            self.put_type(cargo::TYPE, global.value_type);
            self.put_word(cargo::LINKAGE, Some(properties.linkage.ll()));
            cargo.add_attachments(&global.attachments);
        }
        match &global.kind {
            GlobalKind::Alias(it) => self.put_constant(cargo::ALIASEE, is_stand_in.then_some(*it)),
            GlobalKind::IFunc(it) => self.put_constant(cargo::RESOLVER, is_stand_in.then_some(*it)),
            GlobalKind::Variable(variable) => {
                if take(Property::CodeModel) || is_stand_in {
                    self.put_text(cargo::CODE_MODEL, variable.code_model.as_deref());
                }
                if take(Property::ExternallyInitialized) || is_stand_in {
                    self.put_unit(cargo::EXTERNALLY_INITIALIZED, variable.externally_initialized);
                }
                if has_sanitizers || is_stand_in {
                    let all =
                        self.list(&variable.sanitizers, |to, it| to.string(it.ll().as_bytes()));
                    self.put_unless_empty(cargo::SANITIZERS, all);
                }
                if is_stand_in {
                    self.put_unit(cargo::CONSTANT, variable.constant);
                    self.put_constant(cargo::INITIALIZER, variable.initializer);
                    cargo.add_set(self, Place::Whole, variable.attributes);
                }
            }
            GlobalKind::Function(function) => {
                if take(Property::AddressSpace) {
                    self.put(cargo::ADDRESS_SPACE, Attr::I64(properties.address_space.into()));
                }
                self.put_constant(
                    cargo::PREFIX,
                    take(Property::Prefix).then_some(()).and(function.prefix),
                );
                self.put_constant(
                    cargo::PROLOGUE,
                    take(Property::Prologue).then_some(()).and(function.prologue),
                );
                take(Property::Personality);
                take(Property::ImportedFunctions);
                let count = find_attachment(&global.attachments, MdKind::Prof);
                let is_usual = |count| {
                    matches!(module.metadata.tuple(count), Some(&[_, MdValue::Const(it)])
                        if module.constants[it].ty == TypeId::I64)
                };
                if !count.is_none_or(is_usual) {
                    cargo.kinds.push(AttachmentKind::Known(MdKind::Prof));
                }
                // The dialect holds the type of its operand, and not the value.
                cargo.kinds.extend(global.attachments.iter().map(|it| it.kind).filter(|kind| {
                    matches!(*kind, AttachmentKind::Custom(name)
                        if module.texts[name] == *Key::VecTypeHint.name().as_bytes())
                }));
            }
        }
        self.add_debug_info(id, &mut cargo);
        let signature = module.types.signature(global.value_type);
        cargo.put(self, &global.attachments, signature.map_or(0, |it| it.params.len()));
        rest
    }

    /// Only the subprogram of a definition is sure to have an attribute of its own.
    fn add_debug_info(&self, id: GlobalId, cargo: &mut Cargo) {
        let (global, kind) = (&self.module.globals[id], AttachmentKind::Known(MdKind::Dbg));
        let nodes = global.attachments.iter().filter(|it| it.kind == kind).map(|it| it.value);
        let is_held = self.cx.meta.expressions_of(id).count() == nodes.clone().count();
        match global.kind {
            GlobalKind::Variable(_) if is_held && !cargo.kinds.contains(&kind) => {
                cargo.exact.extend(nodes)
            }
            _ if is_held && global.body().is_some() => {}
            _ => cargo.kinds.push(kind),
        }
    }
}
