//! Calls of intrinsics, in the form that [`crate::intrinsic::Catalog`] chooses.

use smallvec::SmallVec;

use super::call::Site;
use super::context::Context;
use super::number::{push_scalar, push_signed, scalar_bits};
use super::writer::{TypeOf, Writer, put};
use crate::diag::Code;
use crate::emit::text::{Quoted, append, push_list};
use crate::intrinsic::{CallForm, Carries, Dedicated, Immediate, Piece, Syntax, pieces};
use crate::ir::{AttrSetId, AttrValue, Attribute, Body, MetaOperand, TypeId, Value};
use crate::options::MlirVersion;
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, MdKind};

/// A call that becomes a dedicated operation.
struct Parts<'c, 's> {
    site: &'s Site<'c>,
    form: Dedicated<'c>,
    syntax: Syntax,
    /// The positions of the arguments that stay operands.
    operands: SmallVec<[usize; 8]>,
}

impl<'c> Writer<'c> {
    /// Writes the whole lines of a call or invoke of an intrinsic.
    pub fn intrinsic_call(&mut self, site: &Site<'c>) {
        match self.cx.intrinsics.plan_call(self.module, self.body, site.inst) {
            CallForm::Dedicated(form) => self.dedicated_operation(site, form),
            CallForm::Generic { name, last } => self.generic_intrinsic_call(site, name, last),
            CallForm::Plain => self.plain_call(site),
            CallForm::Dropped => self.drop_call(site),
            CallForm::Unsupported(construct) => self.refuse(construct),
        }
    }

    fn drop_call(&mut self, site: &Site<'c>) {
        let name = self.module.intrinsic_name(site.callee).unwrap_or_default();
        self.findings.ledger.lose(name, "call", site.inst.offset);
    }

    fn generic_intrinsic_call(&mut self, site: &Site<'c>, name: &[u8], last: Option<i64>) {
        self.start_line(self.values.result(site.id));
        put!(self, "llvm.call_intrinsic ", Quoted(name), "(");
        match (last, site.args) {
            (Some(last), [others @ .., _]) => {
                self.put_values(others);
                put!(self, ", ", self.integer(TypeId::I32, last));
            }
            _ => self.put_values(site.args),
        }
        put!(self, ")");
        self.put_bundles(site);
        self.take_fast_math();
        // The dictionary moved ahead of the type when that gained attributes.
        if self.cx.has(Feature::CallSiteAttributes) {
            self.put_dict();
        }
        put!(self, " : ");
        self.put_call_type(site);
        self.put_dict();
        self.lose_call_properties(site);
        self.end_line(site.inst.location);
    }

    fn dedicated_operation(&mut self, site: &Site<'c>, form: Dedicated<'c>) {
        let params = form.intrinsic.scheme().params.iter().enumerate();
        let operands = params.filter(|(_, param)| param.attribute.is_none()).map(|(at, _)| at);
        let syntax = form.operation.syntax(self.cx.options.mlir_version);
        let parts = Parts { site, form, syntax, operands: operands.collect() };
        let start = self.text.len();
        self.start_line(self.values.result(site.id));
        match syntax {
            Syntax::Generic => {
                put!(self, Quoted(form.name), "(");
                self.put_operands(&parts);
                put!(self, ")");
                self.put_piece(&parts, Piece::Properties);
                self.take_mmra();
                self.put_dict();
                put!(self, " : ");
                self.put_operation_type(&parts);
            }
            Syntax::Custom(template) => {
                put!(self, form.name);
                let mut pieces = pieces(template);
                if !pieces.all(|piece| self.put_piece(&parts, piece)) {
                    self.text.truncate(start);
                    return self.drop_call(site);
                }
            }
        }
        self.count_uncarried(&parts);
        self.end_line(site.inst.location);
    }

    /// `false` if the piece is an alias scope that is malformed.
    fn put_piece(&mut self, parts: &Parts<'c, '_>, piece: Piece) -> bool {
        let site = parts.site;
        match piece {
            Piece::Text(text) => put!(self, text),
            Piece::Argument(index) => match parts.form.intrinsic.scheme().params[index].attribute {
                None => put!(self, site.args[index]),
                Some((_, kind)) => {
                    return push_immediate(
                        &mut self.text,
                        self.cx,
                        self.body,
                        kind,
                        site.args[index],
                    );
                }
            },
            Piece::TypeOf(index) => put!(self, TypeOf(site.args[index])),
            Piece::Operands => self.put_operands(parts),
            Piece::Result => put!(self, site.inst.ty),
            Piece::Signature => self.put_operation_type(parts),
            Piece::Attributes => {
                self.gather_attributes(parts);
                self.put_dict();
            }
            Piece::Properties => {
                self.gather_attributes(parts);
                if !self.dict.is_empty() {
                    let space = self.text.len();
                    self.put_dict();
                    self.text.insert(space + 1, b'<');
                    put!(self, ">");
                }
            }
            Piece::Bundles => self.put_bundles(site),
            Piece::Range => {
                if let Some(&AttrValue::Range(lower, upper)) = self.carried_range(parts) {
                    put!(self, " range <", site.inst.ty);
                    for bound in [lower, upper] {
                        put!(self, ", ");
                        push_signed(&mut self.text, self.module, bound);
                    }
                    put!(self, ">");
                }
            }
            // The whole object.
            Piece::Size => put!(self, "-1"),
        }
        true
    }

    fn put_operands(&mut self, parts: &Parts<'c, '_>) {
        self.put_each(&parts.operands, |w, &index| put!(w, parts.site.args[index]));
    }

    /// Writes `(i32, i32) -> i32`.
    fn put_operation_type(&mut self, parts: &Parts<'c, '_>) {
        put!(self, "(");
        self.put_each(&parts.operands, |w, &index| put!(w, TypeOf(parts.site.args[index])));
        match parts.site.inst.ty {
            TypeId::VOID if !parts.form.carries.contains(Carries::VOID_RESULT) => {
                put!(self, ") -> ()");
            }
            TypeId::VOID if self.cx.options.mlir_version < MlirVersion::V22 => {
                put!(self, ") -> i1")
            }
            ty => put!(self, ") -> ", ty),
        }
    }

    /// Takes all that the operation holds in its dictionary.
    fn gather_attributes(&mut self, parts: &Parts<'c, '_>) {
        let (cx, body, site, carries) = (self.cx, self.body, parts.site, parts.form.carries);
        for (index, param) in parts.form.intrinsic.scheme().params.iter().enumerate() {
            let Some((key, kind)) = param.attribute else { continue };
            if matches!(parts.syntax, Syntax::Custom(template) if is_inline(template, index)) {
                continue;
            }
            let ty = self.type_of(site.args[index]);
            self.dict.entry(key, |out| {
                push_immediate(out, cx, body, kind, site.args[index]);
                if ty != TypeId::I1 {
                    append!(out, " : ", cx.types.get(ty));
                }
            });
        }
        if let Some(pointer) = parts.form.operation.aligned_argument {
            /// The attribute has 32 bits.
            const MOST: u64 = 1 << 30;
            let bytes =
                match self.module.attributes.get(site.attributes.param(pointer), AttrKind::Align) {
                    Some(&AttrValue::Int(bytes)) => bytes.min(MOST),
                    _ => 1,
                };
            self.dict.entry("alignment", |out| append!(out, bytes, " : i32"));
        }
        if carries.contains(Carries::FASTMATH) {
            self.take_fast_math();
            if cx.stock && parts.syntax == Syntax::Generic && site.inst.flags.is_empty() {
                self.dict.entry("fastmathFlags", |out| append!(out, "#llvm.fastmath<none>"));
            }
        }
        if carries.contains(Carries::NONTEMPORAL) && self.left.take_mark(MdKind::Nontemporal) {
            self.dict.unit("nontemporal");
        }
        if carries.contains(Carries::ALIAS_INFO) {
            self.take_alias_metadata();
        }
        if carries.contains(Carries::PARAM_ATTRS) {
            let sets = parts.operands.iter().map(|&index| site.attributes.param(index));
            self.gather_value_attributes("arg_attrs", sets);
            self.gather_value_attributes("res_attrs", [site.attributes.result].into_iter());
        }
    }

    fn gather_value_attributes(
        &mut self,
        key: &'static str,
        sets: impl Iterator<Item = AttrSetId> + Clone,
    ) {
        if let Some(lacking) = sets.clone().find_map(|set| self.cx.attributes.on_value(set).lacking)
        {
            self.refuse(lacking);
        }
        let spelled = sets.map(|set| self.cx.attributes.on_value(set).text.trim_ascii_start());
        if spelled.clone().any(|text| !text.is_empty()) {
            let push = |out: &mut Vec<u8>, text: &[u8]| {
                append!(out, if text.is_empty() { b"{}" } else { text });
            };
            self.dict.entry(key, |out| push_list(out, spelled, push));
        }
    }

    /// The result's `range`, if the operation holds it.
    fn carried_range(&self, parts: &Parts<'c, '_>) -> Option<&'c AttrValue> {
        let range = self.module.attributes.get(parts.site.attributes.result, AttrKind::Range);
        range.filter(|_| parts.form.carries.contains(Carries::RANGE))
    }

    /// Counts what the call says and the operation does not hold.
    fn count_uncarried(&mut self, parts: &Parts<'c, '_>) {
        let (site, form) = (parts.site, parts.form);
        if form.carries.contains(Carries::STRICT_FP) {
            if let Some(tail) = self.body.calls[site.call].tail {
                self.findings.ledger.lose(tail.ll(), "call", site.inst.offset);
            }
            let (set, declared) = (site.attributes.function, site.declared.function);
            self.lose_all_but(set, Some(AttrKind::StrictFP), false, "call", declared);
        } else {
            self.lose_call_properties(site);
        }
        if !form.carries.contains(Carries::BUNDLES) {
            self.lose_bundles(site);
        }
        let holds_all = form.carries.contains(Carries::PARAM_ATTRS);
        for (index, &set) in site.attributes.params.iter().enumerate() {
            let kept = (form.operation.aligned_argument == Some(index)).then_some(AttrKind::Align);
            let is_held = holds_all && parts.operands.contains(&index);
            self.lose_all_but(set, kept, is_held, "argument", site.declared.param(index));
        }
        let kept = self.carried_range(parts).map(|_| AttrKind::Range);
        self.lose_all_but(
            site.attributes.result,
            kept,
            holds_all,
            "call result",
            site.declared.result,
        );

        // Without `align`, these assume the alignment of the whole vector.
        let has_align = |&set: &AttrSetId| self.module.attributes.has(set, AttrKind::Align);
        if matches!(form.intrinsic.name, "vp.load" | "vp.store")
            && site.attributes.params.iter().any(has_align)
        {
            let on = "vector-predicated access";
            self.findings.ledger.warn(Code::LostAttribute, "alignment", on, site.inst.offset);
        }
    }

    /// Counts `set` but for `kept`; if the operation holds it, only what the dialect cannot spell.
    fn lose_all_but(
        &mut self,
        set: AttrSetId,
        kept: Option<AttrKind>,
        is_held: bool,
        on: &'static str,
        declared: AttrSetId,
    ) {
        if is_held {
            let lost = &self.cx.attributes.on_value(set).lost;
            return self.lose_attributes(set, lost.iter().copied(), on, declared);
        }
        let is_kept = |attribute: &Attribute<'_>| matches!(attribute, Attribute::Known(kind, _) if Some(*kind) == kept);
        let lost = self.module.attributes[set].iter().enumerate().filter(|(_, it)| !is_kept(it));
        self.lose_attributes(set, lost.map(|(position, _)| position), on, declared);
    }
}

/// Whether the custom syntax has a place of its own for the argument at `index`.
fn is_inline(template: &'static str, index: usize) -> bool {
    pieces(template).any(|piece| piece == Piece::Argument(index))
}

/// Appends the bare value of the attribute that stands for `arg`; `false` if it has none.
fn push_immediate(
    out: &mut Vec<u8>,
    cx: &Context<'_>,
    body: &Body<'_>,
    kind: Immediate,
    arg: Value,
) -> bool {
    let module = cx.module;
    match (kind, arg) {
        (Immediate::Number, Value::Const(constant)) => {
            let constant = &module.constants[constant];
            let bits = scalar_bits(&constant.kind);
            bits.map(|bits| push_scalar(out, &module.types[constant.ty], bits)).is_some()
        }
        (Immediate::Scope, Value::Meta(operand)) => match body.meta_operands[operand] {
            MetaOperand::Node(list) => cx.meta.alias_scope(out, list),
            MetaOperand::Local(_) => false,
        },
        _ => kind.keyword(module, body, arg).map(|(word, _)| append!(out, word)).is_some(),
    }
}
