//! Chooses the form of each call of an intrinsic.
//!
//! The dedicated operation comes first, since passes match on it. It gives way only where the call
//! says something that is not routine and that another form keeps.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Immediate, Intrinsic, Operation, Standing, Traits, belongs_to_target, legacy};
use crate::diag::printable;
use crate::ir::{
    AttachmentKind, AttrValue, Attribute, Body, Call, ConstKind, GlobalId, Inst, Module, Signature,
    Type, TypeId, Types, Value, sign_extend,
};
use crate::mlir::dialect::{Key, Row, llvm};
use crate::options::{MlirVersion, Options};
use crate::stock_conventions::Conventions;
use crate::vocabulary::release::{Feature, LlvmVersion};
use crate::vocabulary::{AttrKind, CallingConv, MdKind, TailKind};

/// From this release on, LLVM gives intrinsics the names and suffixes that our IR has.
const MANGLED_AS_OURS: LlvmVersion = LlvmVersion(22);

/// How a call is written.
pub enum CallForm<'c> {
    Dedicated(Dedicated),
    /// `llvm.call_intrinsic` of this name; an older LLVM may want another `i32` as the last argument.
    Generic {
        name: &'c [u8],
        last: Option<i64>,
    },
    /// `llvm.call` or `llvm.invoke` of the declared function.
    Plain,
    /// A hint that this release of LLVM does not know.
    Dropped,
    /// Names the construct.
    Unsupported(String),
}

/// An intrinsic's own operation, in the release that is written for.
#[derive(Clone, Copy)]
pub struct Dedicated {
    pub row: &'static Row,
    pub intrinsic: Intrinsic,
    pub operation: &'static Operation,
}

/// What holds for every call of one declaration.
struct Entry {
    intrinsic: Option<Intrinsic>,
    /// The operation, if this release has one that takes these types.
    row: Option<&'static Row>,
    /// What `llvm.call_intrinsic` takes, if the exporter is sure to resolve it.
    generic_name: Option<Vec<u8>>,
    /// What the release of LLVM makes of it.
    standing: Standing,
    has_metadata: bool,
}

/// The intrinsics that a module declares, looked up once.
pub struct Catalog {
    entries: FxHashMap<GlobalId, Entry>,
    version: MlirVersion,
    conventions: Conventions,
}

impl Entry {
    fn new(module: &Module<'_>, id: GlobalId, options: &Options) -> Option<Self> {
        let version = options.mlir_version;
        let symbol = module.globals[id].intrinsic_name()?;
        let signature = module.types.signature(module.globals[id].value_type)?;
        let intrinsic = Intrinsic::find(symbol);
        let former = legacy::former_name(&symbol[b"llvm.".len()..], version);
        // Suffixes differ between releases, and the exporter works them out from the types.
        let older_name = former.or(intrinsic.map(|it| it.name_in(version)));
        let standing = match intrinsic {
            _ if former.is_some() => Standing::Accepted,
            Some(it) if first_release(it, &module.types, signature) > version.llvm() => {
                Standing::TooNew
            }
            _ => Standing::of(&module.types, symbol, signature, version.llvm()),
        };
        let generic_name = match older_name {
            _ if standing == Standing::Removed => None,
            _ if signature.variadic && options.conventions.whole_intrinsic_calls => None,
            Some(name) if version.llvm() < MANGLED_AS_OURS => {
                Some([b"llvm.", name.as_bytes()].concat())
            }
            Some(_) => Some(symbol.to_vec()),
            None => (options.conventions.unknown_intrinsics_by_name && belongs_to_target(symbol))
                .then(|| symbol.into()),
        };
        let fitting = intrinsic.filter(|&intrinsic| fits(module, intrinsic, id, version));
        Some(Self {
            intrinsic,
            row: fitting.and_then(|intrinsic| intrinsic.row(version)),
            generic_name: generic_name.filter(|_| !signature.variadic || !is_overloaded(intrinsic)),
            standing,
            has_metadata: signature.params.contains(&TypeId::METADATA),
        })
    }
}

/// The first release of LLVM that has `intrinsic` at this type.
fn first_release(intrinsic: Intrinsic, types: &Types<'_>, signature: &Signature) -> LlvmVersion {
    match (intrinsic.name, &signature.params[..]) {
        ("llround" | "lround", &[value]) if types.scalar(value) != value => LlvmVersion(20),
        ("experimental.memset.pattern", &[_, pattern, ..])
            if types.int_bits(types.scalar(pattern)).is_none() =>
        {
            LlvmVersion(21)
        }
        _ => intrinsic.family.since,
    }
}

fn is_overloaded(intrinsic: Option<Intrinsic>) -> bool {
    intrinsic.is_some_and(|intrinsic| intrinsic.scheme().is_overloaded())
}

/// Whether the operation takes the types of the declaration `id`; some take fewer than LLVM does.
fn fits(module: &Module<'_>, intrinsic: Intrinsic, id: GlobalId, version: MlirVersion) -> bool {
    /// The most that `llvm.intr.vector.insert` and `extract` take.
    const MOST_BITS: u64 = 1 << 17;
    let types = &module.types;
    let Some(signature) = types.signature(module.globals[id].value_type) else { return false };
    let is_small = |&ty| match types[ty] {
        Type::Vector { len, element, .. } => match types[element] {
            Type::Int(bits) => u64::from(len) * u64::from(bits) <= MOST_BITS,
            Type::Float(kind) => u64::from(len) * u64::from(kind.bits()) <= MOST_BITS,
            _ => false,
        },
        _ => true,
    };
    let is_scalable = |ty| matches!(types[ty], Type::Vector { scalable: true, .. });
    match (intrinsic.name, &signature.params[..]) {
        ("vector.insert", &[whole, part, _]) => {
            [whole, part].iter().all(is_small) && is_scalable(whole) >= is_scalable(part)
        }
        ("vector.extract", &[whole, _]) => {
            let part = signature.result;
            [whole, part].iter().all(is_small) && is_scalable(whole) >= is_scalable(part)
        }
        (_, params) => {
            intrinsic.family.operation.scalar_argument.is_none_or(|(index, releases)| {
                !releases.contains(version)
                    || params.get(index).is_some_and(|&ty| types.scalar(ty) == ty)
            })
        }
    }
}

impl Catalog {
    pub fn new(module: &Module<'_>, options: &Options) -> Self {
        let entries =
            module.globals.ids().filter_map(|id| Some((id, Entry::new(module, id, options)?)));
        Self {
            entries: entries.collect(),
            version: options.mlir_version,
            conventions: options.conventions,
        }
    }

    /// The `llvm.*` functions that get an `llvm.func`: those that the output names, which are
    /// `named`. `mlir-translate` keeps all that have no operation, used or not.
    pub fn declared(&self, named: impl Iterator<Item = GlobalId>) -> FxHashSet<GlobalId> {
        let mut declared = FxHashSet::from_iter(named);
        if self.conventions.declare_unused_intrinsics && self.has_our_names() {
            let prefers_calls = self.conventions.prefer_unregistered_intrinsics;
            let is_kept =
                |entry: &Entry| (entry.row.is_none() || prefers_calls) && !entry.has_metadata;
            declared
                .extend(self.entries.iter().filter(|(_, entry)| is_kept(entry)).map(|it| *it.0));
        }
        declared
    }

    fn has_our_names(&self) -> bool {
        self.version.llvm() >= MANGLED_AS_OURS
    }

    /// Shows `name` the intrinsics that a call has in an operand bundle, and its callee if that is
    /// one and is called plainly.
    #[inline]
    pub fn named_by(
        &self,
        module: &Module<'_>,
        body: &Body<'_>,
        inst: &Inst,
        mut name: impl FnMut(GlobalId),
    ) {
        let listed =
            |&value: &Value| module.as_global(value).filter(|id| self.entries.contains_key(id));
        if let Some(call) = inst.op.call().filter(|&call| body.calls[call].bundles.len > 0) {
            body.call_bundles(inst, call)
                .flat_map(|bundle| bundle.1)
                .filter_map(listed)
                .for_each(&mut name);
        }
        if let Some(callee) = listed(&body.operands(inst)[0])
            && matches!(self.plan_call(module, body, inst), CallForm::Plain)
        {
            name(callee);
        }
    }

    /// The form of a call or invoke. One that is not of an intrinsic is plain.
    pub fn plan_call(&self, module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> CallForm<'_> {
        let (Some(call), Some(callee)) = (inst.op.call(), module.as_global(body.operands(inst)[0]))
        else {
            return CallForm::Plain;
        };
        let Some(entry) = self.entries.get(&callee) else { return CallForm::Plain };
        let site =
            Site { module, body, inst, call: &body.calls[call], args: body.call_args(inst, call) };
        let symbol = || printable(module.globals[callee].intrinsic_name().unwrap_or_default());
        match (entry.standing, entry.intrinsic) {
            (Standing::TooNew, Some(Intrinsic { name: "fake.use", .. })) => {
                return CallForm::Dropped;
            }
            (Standing::TooNew, _) => return CallForm::Unsupported(format!("`{}`", symbol())),
            (Standing::OtherType, _) => {
                return CallForm::Unsupported(format!("`{}` at this type", symbol()));
            }
            (Standing::Accepted | Standing::Removed, _) => {}
        }
        if let Some(dedicated) = self.dedicated(entry, &site) {
            return dedicated;
        }
        if entry.has_metadata || site.args.iter().any(|arg| matches!(arg, Value::Meta(_))) {
            return CallForm::Unsupported(format!("the metadata operand of `{}`", symbol()));
        }
        if !self.version.has(Feature::CallSiteAttributes) && site.has_element_type() {
            return CallForm::Unsupported(format!("`elementtype` on a call of `{}`", symbol()));
        }
        // The older `vector.splice` counts from the right with a negative offset.
        let is_right_splice = entry.intrinsic.is_some_and(|it| it.name == "vector.splice.right");
        let offset = site.args.last().filter(|_| is_right_splice && !self.has_our_names());
        let last = offset.and_then(|&offset| module.as_int(offset)).map(|it| -(it as i64));
        // The exporter counts the operands of bundles as arguments when it finds an overload.
        let miscounts = self.conventions.whole_intrinsic_calls
            && self.has_bundles(&site)
            && is_overloaded(entry.intrinsic);
        match &entry.generic_name {
            _ if last == Some(0) => CallForm::Unsupported(format!("`{}` by zero", symbol())),
            Some(name) if !inst.op.is_terminator() && !self.prefers_plain(&site) && !miscounts => {
                CallForm::Generic { name, last }
            }
            _ => CallForm::Plain,
        }
    }

    fn dedicated<'c>(&self, entry: &'c Entry, site: &Site<'_, '_>) -> Option<CallForm<'c>> {
        let (intrinsic, row) = (entry.intrinsic?, entry.row?);
        let operation = &intrinsic.family.operation;
        let mut params = intrinsic.scheme().params.iter().zip(site.args);
        let holds_arguments = params.all(|(param, &arg)| match param.attribute {
            Some((_, Immediate::Number)) => {
                param.must_be_constant || site.module.as_int(arg).is_some()
            }
            _ => true,
        });
        // The custom syntax of a variadic operation needs an operand.
        let holds_arguments =
            holds_arguments && !(intrinsic.scheme().variadic && site.args.is_empty());
        let form = Dedicated { row, intrinsic, operation };
        let loses_alignment = || {
            self.version.has(Feature::CallSiteAttributes)
                && lowers_alignment(site.module, site.body, site.inst)
        };
        let is_only_form = entry.has_metadata || operation.had_other_signature(self.version.llvm());
        let is_chosen = is_only_form
            || match self.conventions.whole_intrinsic_calls {
                true => !self.gives_way(form, site),
                false => !self.conventions.prefer_unregistered_intrinsics && !loses_alignment(),
            };
        (holds_arguments && is_chosen && !site.inst.op.is_terminator())
            .then_some(CallForm::Dedicated(form))
    }

    /// Whether another form keeps something of the call that is worth more than the operation.
    fn gives_way(&self, form: Dedicated, site: &Site<'_, '_>) -> bool {
        if self.has_bundles(site) && !form.row.has(Key::BundleTags, self.version)
            || site.must_tail()
        {
            return true;
        }
        if form.operation.has(Traits::FOR_PASSES) {
            return false;
        }
        self.prefers_plain(site)
            || self.version.has(Feature::CallSiteAttributes)
                && !form.row.has(Key::ArgAttrs, self.version)
                && site.has_telling_attribute(form, self.version)
    }

    fn has_bundles(&self, site: &Site<'_, '_>) -> bool {
        site.call.bundles.len > 0 && llvm::CALL.has(Key::BundleTags, self.version)
    }

    /// Whether `llvm.call` would keep something of this call that `llvm.call_intrinsic` cannot.
    pub fn keeps_more_plainly(&self, module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
        inst.op.call().is_some_and(|call| {
            let (args, call) = (body.call_args(inst, call), &body.calls[call]);
            self.prefers_plain(&Site { module, body, inst, call, args })
        })
    }

    /// Only `llvm.call` has tail-call kinds, calling conventions and memory metadata. It must name
    /// its callee exactly, which we can do only for an LLVM that has our names.
    fn prefers_plain(&self, site: &Site<'_, '_>) -> bool {
        use MdKind::{AccessGroup, AliasScope, Noalias, Tbaa};
        let is_memory_hint =
            |kind| matches!(kind, AttachmentKind::Known(AccessGroup | AliasScope | Noalias | Tbaa));
        let has_hints = || {
            site.body
                .attachments(site.inst)
                .iter()
                .any(|attachment| is_memory_hint(attachment.kind))
        };
        self.conventions.whole_intrinsic_calls
            && (site.must_tail()
                || site.call.calling_conv != CallingConv::C
                || self.has_our_names() && has_hints())
    }
}

/// Whether a call's `align` says less than its intrinsic assumes of a pointer that has none.
pub fn lowers_alignment(module: &Module<'_>, body: &Body<'_>, inst: &Inst) -> bool {
    let is_lowered = || {
        let name = module.intrinsic_name(body.operands(inst)[0])?.strip_prefix(b"llvm.")?;
        let is = |stems: &[&str]| stems.iter().any(|stem| name.starts_with(stem.as_bytes()));
        let is_whole = is(&["vp.load", "vp.store"]);
        if !is_whole
            && !is(&["vp.gather", "vp.scatter", "experimental.vp.strided", "matrix.column"])
        {
            return None;
        }
        let call = inst.op.call()?;
        let stored = || module.type_of(body, body.call_args(inst, call)[0]);
        let data = if inst.ty == TypeId::VOID { stored() } else { inst.ty };
        let data = module.types.fields(data).map_or(Some(data), |it| it.types.first().copied())?;
        let bits = match module.types[module.types.scalar(data)] {
            Type::Int(bits) => bits,
            Type::Float(kind) => kind.bits(),
            _ => 64,
        };
        let lanes = module.types.vector_shape(data).filter(|_| is_whole).map_or(1, |shape| shape.0);
        let assumed = (u64::from(bits) * u64::from(lanes)).div_ceil(8).next_power_of_two();
        let params = &module.attributes[body.calls[call].attributes].params;
        let mut given =
            params.iter().filter_map(|&set| module.attributes.get(set, AttrKind::Align));
        Some(given.any(|align| matches!(*align, AttrValue::Int(bytes) if bytes < assumed)))
    };
    is_lowered().unwrap_or(false)
}

struct Site<'m, 'a> {
    module: &'m Module<'a>,
    body: &'m Body<'a>,
    inst: &'m Inst,
    call: &'m Call,
    args: &'m [Value],
}

impl Site<'_, '_> {
    fn must_tail(&self) -> bool {
        self.call.tail == Some(TailKind::MustTail)
    }

    fn has_element_type(&self) -> bool {
        let attributes = &self.module.attributes;
        let params = &attributes[self.call.attributes].params;
        params.iter().any(|&set| attributes.has(set, AttrKind::ElementType))
    }

    /// Whether an argument or the result has an attribute that only a call can hold, other than
    /// those that compilers put on nearly every call.
    fn has_telling_attribute(&self, form: Dedicated, version: MlirVersion) -> bool {
        let Dedicated { row, intrinsic, operation } = form;
        let attributes = &self.module.attributes;
        let list = &attributes[self.call.attributes];
        let params = list.params.iter().enumerate().map(|(index, &set)| (Some(index), set));
        params.chain([(None, list.result)]).any(|(position, set)| {
            attributes[set].iter().any(|attribute| {
                let Attribute::Known(kind, value) = attribute else { return false };
                match (kind, position) {
                    (AttrKind::Align, Some(_)) => position != operation.aligned_argument,
                    (AttrKind::Range, None) => {
                        !row.has(Key::Range, version) && !self.is_natural_range(intrinsic, value)
                    }
                    _ => matches!(
                        kind,
                        AttrKind::Align
                            | AttrKind::Dereferenceable
                            | AttrKind::DereferenceableOrNull
                            | AttrKind::InReg
                            | AttrKind::SExt
                            | AttrKind::ZExt
                    ),
                }
            })
        })
    }

    /// Whether `range` leaves out no result that the intrinsic can have anyway.
    fn is_natural_range(&self, intrinsic: Intrinsic, range: &AttrValue) -> bool {
        let width = self.module.types.int_bits(self.module.types.scalar(self.inst.ty));
        let (&AttrValue::Range(lower, upper), Some(width)) = (range, width) else { return false };
        let bound = |bound| match &self.module.constants[bound].kind {
            ConstKind::WideInt(bits) => i64::try_from(&**bits).ok(),
            _ => Some(sign_extend(self.module.constants[bound].as_int()?, width.min(64))),
        };
        let (Some(lower), Some(upper)) = (bound(lower), bound(upper)) else { return false };
        match intrinsic.name {
            "ctlz" | "ctpop" | "cttz" => lower <= 0 && upper >= i64::from(width),
            "scmp" | "ucmp" => lower <= -1 && upper >= 2,
            _ => false,
        }
    }
}
