//! Chooses the form of each call of an intrinsic.
//!
//! The dedicated operation comes first, since passes match on it. It gives way only where the call
//! says something that is not routine and that another form keeps.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Carries, Immediate, Intrinsic, Operation, belongs_to_target, legacy};
use crate::diag::printable;
use crate::ir::{
    AttachmentKind, AttrValue, Attribute, Body, Call, ConstKind, GlobalId, Inst, Module, Signature,
    Type, TypeId, Types, Value, sign_extend,
};
use crate::options::{Conventions, MlirVersion, Options};
use crate::vocabulary::release::Feature;
use crate::vocabulary::{AttrKind, CallingConv, MdKind, TailKind};

/// How a call is written.
pub enum CallForm<'c> {
    Dedicated(Dedicated<'c>),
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
pub struct Dedicated<'c> {
    pub name: &'c [u8],
    pub intrinsic: Intrinsic,
    pub operation: &'static Operation,
    pub carries: Carries,
}

/// What holds for every call of one declaration.
struct Entry {
    intrinsic: Option<Intrinsic>,
    /// The operation, if this release has one that takes these types.
    operation_name: Option<Vec<u8>>,
    /// What `llvm.call_intrinsic` takes, if the exporter is sure to resolve it.
    generic_name: Option<Vec<u8>>,
    /// The release of LLVM has no such intrinsic.
    is_too_new: bool,
    has_metadata: bool,
}

/// The intrinsics that a module declares, looked up once.
pub struct Catalog {
    entries: FxHashMap<GlobalId, Entry>,
    /// Those that the output refers to as functions.
    named: FxHashSet<GlobalId>,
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
        let generic_name = match older_name {
            _ if signature.variadic && !options.conventions.stock => None,
            Some(name) if version < MlirVersion::V22 => Some([b"llvm.", name.as_bytes()].concat()),
            Some(_) => Some(symbol.to_vec()),
            None => (options.conventions.stock && belongs_to_target(symbol)).then(|| symbol.into()),
        };
        let fitting = intrinsic.filter(|&intrinsic| fits(module, intrinsic, id, version));
        Some(Self {
            intrinsic,
            operation_name: fitting.and_then(|intrinsic| intrinsic.operation_name(version)),
            generic_name: generic_name.filter(|_| !signature.variadic || !is_overloaded(intrinsic)),
            is_too_new: former.is_none()
                && intrinsic
                    .is_some_and(|it| first_release(it, &module.types, signature) > version),
            has_metadata: signature.params.contains(&TypeId::METADATA),
        })
    }
}

/// The first release of LLVM that has `intrinsic` at this type.
fn first_release(intrinsic: Intrinsic, types: &Types<'_>, signature: &Signature) -> MlirVersion {
    match (intrinsic.name, &signature.params[..]) {
        ("llround" | "lround", &[value]) if types.scalar(value) != value => MlirVersion::V20,
        ("experimental.memset.pattern", &[_, pattern, ..])
            if types.int_bits(types.scalar(pattern)).is_none() =>
        {
            MlirVersion::V21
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
    let (Some(operation), Some(signature)) =
        (intrinsic.family.operation, types.signature(module.globals[id].value_type))
    else {
        return false;
    };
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
        (_, params) => operation.scalar_argument.is_none_or(|(index, until)| {
            version > until || params.get(index).is_some_and(|&ty| types.scalar(ty) == ty)
        }),
    }
}

impl Catalog {
    pub fn new(module: &Module<'_>, options: &Options) -> Self {
        let entries =
            module.globals.ids().filter_map(|id| Some((id, Entry::new(module, id, options)?)));
        let mut catalog = Self {
            entries: entries.collect(),
            named: FxHashSet::default(),
            version: options.mlir_version,
            conventions: options.conventions,
        };
        if !catalog.entries.is_empty() {
            let bodies = module.globals.items.par_iter().filter_map(|global| global.body());
            catalog.named = bodies.flat_map_iter(|body| catalog.named_in(module, body)).collect();
        }
        catalog
    }

    /// The intrinsics that `body` calls plainly or has in an operand bundle.
    fn named_in(&self, module: &Module<'_>, body: &Body<'_>) -> FxHashSet<GlobalId> {
        let listed =
            |&value: &Value| module.as_global(value).filter(|id| self.entries.contains_key(id));
        let mut named = FxHashSet::default();
        for inst in &body.insts.items {
            let Some(call) = inst.op.call() else { continue };
            named.extend(
                body.call_bundles(inst, call).flat_map(|bundle| bundle.1).filter_map(listed),
            );
            let callee = listed(&body.operands(inst)[0]);
            named.extend(
                callee.filter(|_| matches!(self.plan_call(module, body, inst), CallForm::Plain)),
            );
        }
        named
    }

    /// Whether an `llvm.*` function gets an `llvm.func`. `mlir-translate` keeps all that have no
    /// operation, used or not.
    pub fn needs_declaration(&self, global: GlobalId) -> bool {
        let is_kept_by_stock = |entry: &Entry| {
            let has_operation = entry.operation_name.is_some();
            (!has_operation || self.conventions.prefer_unregistered_intrinsics)
                && !entry.has_metadata
        };
        let is_stock = self.conventions.stock && self.version == MlirVersion::V22;
        self.named.contains(&global)
            || is_stock && self.entries.get(&global).is_some_and(is_kept_by_stock)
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
        if entry.is_too_new {
            return match entry.intrinsic {
                Some(Intrinsic { name: "fake.use", .. }) => CallForm::Dropped,
                _ => CallForm::Unsupported(format!("`{}`", symbol())),
            };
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
        let offset =
            site.args.last().filter(|_| is_right_splice && self.version < MlirVersion::V22);
        let last = offset.and_then(|&offset| module.as_int(offset)).map(|it| -(it as i64));
        match &entry.generic_name {
            _ if last == Some(0) => CallForm::Unsupported(format!("`{}` by zero", symbol())),
            Some(name) if !inst.op.is_terminator() && !self.prefers_plain(&site) => {
                CallForm::Generic { name, last }
            }
            _ => CallForm::Plain,
        }
    }

    fn dedicated<'c>(&self, entry: &'c Entry, site: &Site<'_, '_>) -> Option<CallForm<'c>> {
        let (intrinsic, name) = (entry.intrinsic?, entry.operation_name.as_deref()?);
        let operation = intrinsic.family.operation.as_ref()?;
        let mut params = intrinsic.scheme().params.iter().zip(site.args);
        let holds_arguments = params.all(|(param, &arg)| match param.attribute {
            Some((_, Immediate::Number)) => {
                param.must_be_constant || site.module.as_int(arg).is_some()
            }
            _ => true,
        });
        let carries = operation.carries(self.version);
        let is_only_form = entry.has_metadata || operation.had_other_signature(self.version);
        let is_chosen = is_only_form
            || match self.conventions.stock {
                true => !self.conventions.prefer_unregistered_intrinsics,
                false => !self.gives_way(intrinsic, operation, site),
            };
        (holds_arguments && is_chosen && !site.inst.op.is_terminator())
            .then_some(CallForm::Dedicated(Dedicated { name, intrinsic, operation, carries }))
    }

    /// Whether another form keeps something of the call that is worth more than the operation.
    fn gives_way(&self, intrinsic: Intrinsic, operation: &Operation, site: &Site<'_, '_>) -> bool {
        let carries = operation.carries(self.version);
        let has_bundles = site.call.bundles.len > 0 && self.version.has(Feature::OperandBundles);
        if has_bundles && !carries.contains(Carries::BUNDLES) || site.must_tail() {
            return true;
        }
        if carries.contains(Carries::MEANING_FOR_PASSES) {
            return false;
        }
        self.prefers_plain(site)
            || self.version.has(Feature::CallSiteAttributes)
                && !carries.contains(Carries::PARAM_ATTRS)
                && site.has_telling_attribute(intrinsic, operation)
    }

    /// Only `llvm.call` has tail-call kinds, calling conventions and memory metadata. It must name
    /// its callee exactly, which we can do only for the newest LLVM.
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
        let is_newest = self.version == MlirVersion::V22;
        !self.conventions.stock
            && (site.must_tail()
                || site.call.calling_conv != CallingConv::C
                || is_newest && has_hints())
    }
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
    fn has_telling_attribute(&self, intrinsic: Intrinsic, operation: &Operation) -> bool {
        let attributes = &self.module.attributes;
        let list = &attributes[self.call.attributes];
        let params = list.params.iter().enumerate().map(|(index, &set)| (Some(index), set));
        params.chain([(None, list.result)]).any(|(position, set)| {
            attributes[set].iter().any(|attribute| {
                let Attribute::Known(kind, value) = attribute else { return false };
                match (kind, position) {
                    (AttrKind::Align, Some(_)) => position != operation.aligned_argument,
                    (AttrKind::Range, None) => {
                        !operation.carries(MlirVersion::V22).contains(Carries::RANGE)
                            && !self.is_natural_range(intrinsic, value)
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
