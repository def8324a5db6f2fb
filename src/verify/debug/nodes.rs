//! Each debug node alone: what its fields may refer to, and the rules of its kind.

use std::hint::select_unpredictable;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{DebugInfo, expression};
use crate::ir::{DiNode, Field, Location, MdId, MdValue, Module, Node, NodeKind};
use crate::parallel;
use crate::verify::{Check, ensure};
use crate::vocabulary::dwarf::{flag, subprogram_flag, tag};
use crate::vocabulary::{DiField, DiKind};

/// A set of sorts of metadata: a bit for each [`DiKind`], and one for each of the other sorts.
type Sorts = u64;

const fn kinds(mut kinds: &[DiKind]) -> Sorts {
    let mut sorts = 0;
    while let [kind, rest @ ..] = kinds {
        sorts |= 1 << *kind as u32;
        kinds = rest;
    }
    sorts
}

const NULL: Sorts = 1 << 58;
const TUPLE: Sorts = 1 << 59;
const LOCATION: Sorts = 1 << 60;
const EXPRESSION: Sorts = 1 << 61;
const TEXT: Sorts = 1 << 62;
const CONSTANT: Sorts = 1 << 63;
const DEBUG_NODE: Sorts = kinds(DiKind::ALL);
const TYPE: Sorts = {
    use DiKind::*;
    kinds(&[
        BasicType,
        FixedPointType,
        StringType,
        SubrangeType,
        DerivedType,
        CompositeType,
        SubroutineType,
    ])
};
const LOCAL_SCOPE: Sorts =
    kinds(&[DiKind::Subprogram, DiKind::LexicalBlock, DiKind::LexicalBlockFile]);
const SCOPE: Sorts = {
    use DiKind::*;
    TYPE | LOCAL_SCOPE | kinds(&[File, CompileUnit, Namespace, Module, CommonBlock])
};
/// A number that may be known only when the program runs.
const QUANTITY: Sorts =
    CONSTANT | EXPRESSION | kinds(&[DiKind::LocalVariable, DiKind::GlobalVariable]);

#[derive(Clone, Copy)]
enum Allowed {
    Any,
    One(Sorts),
    /// A tuple of these.
    List(Sorts),
}

/// What a field may hold when it is not null.
const fn allowed(kind: DiKind, field: DiField) -> Allowed {
    use {Allowed::*, DiField as F, DiKind as K};
    const fn one(kind: DiKind) -> Allowed {
        One(kinds(&[kind]))
    }
    match (kind, field) {
        (_, F::File) => one(K::File),
        (K::LexicalBlock | K::LexicalBlockFile | K::LocalVariable | K::Label, F::Scope) => {
            One(LOCAL_SCOPE)
        }
        (K::Module | K::SubrangeType, F::Scope) => Any,
        (_, F::Scope) => One(SCOPE),
        (K::Macro | K::MacroFile, F::Type) => Any,
        (K::Subprogram, F::Type) => one(K::SubroutineType),
        (K::LocalVariable, F::Type) => One(TYPE & !kinds(&[K::SubroutineType])),
        (_, F::Type | F::BaseType | F::ContainingType | F::VtableHolder) => One(TYPE),
        (_, F::Types) => List(TYPE | NULL),
        (_, F::ThrownTypes) => List(TYPE),
        (K::CompositeType, F::Elements) => List(!NULL),
        (K::CompositeType | K::Subprogram, F::TemplateParams) => {
            List(kinds(&[K::TemplateTypeParameter, K::TemplateValueParameter]))
        }
        (K::CompositeType, F::Discriminator) | (K::GlobalVariable, F::Declaration) => {
            one(K::DerivedType)
        }
        (K::Subprogram, F::Declaration) => one(K::Subprogram),
        (K::CommonBlock, F::Declaration) | (_, F::Var) => one(K::GlobalVariable),
        (K::SubrangeType, F::LowerBound | F::UpperBound | F::Stride | F::Bias) => {
            One(QUANTITY | kinds(&[K::DerivedType]))
        }
        (_, F::Count | F::LowerBound | F::UpperBound | F::Stride | F::Size) => One(QUANTITY),
        (_, F::Unit) => one(K::CompileUnit),
        (_, F::Expr) => One(EXPRESSION),
        (_, F::Entity) => One(DEBUG_NODE),
        (_, F::Enums) => List(kinds(&[K::CompositeType])),
        (_, F::RetainedTypes) => List(TYPE | kinds(&[K::Subprogram])),
        (_, F::RetainedNodes) => List(
            TYPE | kinds(&[
                K::LocalVariable,
                K::Label,
                K::ImportedEntity,
                K::GlobalVariableExpression,
            ]),
        ),
        (_, F::Globals) => List(kinds(&[K::GlobalVariableExpression])),
        (_, F::Imports) => List(kinds(&[K::ImportedEntity])),
        (_, F::Macros | F::Nodes) => List(kinds(&[K::Macro, K::MacroFile])),
        _ => Any,
    }
}

/// By kind and field, the sorts that are right with no further check.
static PLAINLY_ALLOWED: [[Sorts; DiField::ALL.len()]; DiKind::ALL.len()] = {
    let (mut all, mut kinds) = ([[NULL; _]; _], DiKind::ALL);
    while let [kind, later_kinds @ ..] = kinds {
        let mut fields = kind.fields();
        while let [field, later_fields @ ..] = fields {
            all[*kind as usize][*field as usize] |= match (*field, allowed(*kind, *field)) {
                (DiField::Tag, _) | (_, Allowed::List(_)) => 0,
                (_, Allowed::Any) => !EXPRESSION,
                (_, Allowed::One(sorts)) => sorts & !EXPRESSION,
            };
            fields = later_fields;
        }
        kinds = later_kinds;
    }
    all
};

/// The tags that a node of this kind may have; any, if none are listed.
#[rustfmt::skip]
fn tags(kind: DiKind) -> &'static [u32] {
    use tag::*;
    match kind {
        DiKind::BasicType => &[base_type, unspecified_type, string_type],
        DiKind::StringType => &[string_type],
        DiKind::DerivedType => &[
            member, pointer_type, typedef, const_type, reference_type, rvalue_reference_type,
            ptr_to_member_type, immutable_type, volatile_type, restrict_type, atomic_type,
            LLVM_ptrauth_type, variable, inheritance, friend, set_type, template_alias,
        ],
        DiKind::CompositeType => &[
            structure_type, array_type, union_type, enumeration_type, class_type, variant_part,
            variant, namelist,
        ],
        DiKind::TemplateValueParameter => {
            &[template_value_parameter, GNU_template_template_param, GNU_template_parameter_pack]
        }
        DiKind::ImportedEntity => &[imported_module, imported_declaration],
        _ => &[],
    }
}

/// Takes no branch, since none could foresee the sort. The module must have a node.
#[inline(always)]
fn sort(module: &Module<'_>, value: MdValue) -> Sorts {
    let of_node = match module.metadata.kind(value.as_node().unwrap_or(MdId::at(0))) {
        NodeKind::Tuple => TUPLE,
        NodeKind::Location => LOCATION,
        NodeKind::Di(kind) => 1 << kind as u32,
    };
    let of_other = match value {
        MdValue::Null | MdValue::Node(_) => NULL,
        MdValue::Expr(_) => EXPRESSION,
        MdValue::Text(_) => TEXT,
        MdValue::Const(_) | MdValue::Int(_) | MdValue::Number(_) => CONSTANT,
    };
    select_unpredictable(matches!(value, MdValue::Node(_)), of_node, of_other)
}

/// The sorts of all the operands of a tuple.
fn contents(module: &Module<'_>, items: &[MdValue]) -> Sorts {
    items.iter().fold(0, |sorts, &item| sorts | sort(module, item))
}

/// What is known of lists, so that a long one that many nodes share is read once.
pub struct Lists {
    long: FxHashMap<MdValue, Sorts>,
    units: FxHashSet<MdValue>,
}

impl Lists {
    const LONG: usize = 32;

    pub fn new(module: &Module<'_>) -> Self {
        let metadata = &module.metadata;
        let long = parallel::flat_map(metadata.len(), &|ids| {
            let lists = metadata.ids_where(ids, |kind| matches!(kind, NodeKind::Tuple));
            Vec::from_iter(lists.map(MdValue::Node).filter_map(|list| {
                let items = metadata.tuple(list).filter(|items| items.len() >= Self::LONG)?;
                Some((list, contents(module, items)))
            }))
        });
        let units = metadata.named_operands("llvm.dbg.cu").iter().copied().collect();
        Self { long: long.into_iter().collect(), units }
    }

    /// `None` if `list` is no tuple.
    fn contents(&self, module: &Module<'_>, list: MdValue) -> Option<Sorts> {
        let items = module.metadata.tuple(list)?;
        Some(if items.len() >= Self::LONG { self.long[&list] } else { contents(module, items) })
    }
}

/// A subprogram that says nothing else is a definition, as in LLVM.
pub fn is_definition(subprogram: DiNode<'_>) -> bool {
    match subprogram.get(DiField::SpFlags) {
        MdValue::Int(flags) => flags & subprogram_flag::Definition != 0,
        _ => true,
    }
}

impl DebugInfo<'_, '_> {
    #[inline]
    pub(super) fn node(&self, id: MdId, node: Node<'_>) -> Check {
        match node {
            Node::Location(location) => self.location(id, location),
            Node::Di(node) => self.fields(node).and_then(|()| self.rules(id, node)),
            Node::Tuple(items) => items.iter().try_for_each(|item| match *item {
                MdValue::Expr(id) => expression::check(self.module, id),
                _ => Ok(()),
            }),
        }
    }

    /// Checks that a definition has a unit, and that a unit is listed.
    #[inline]
    pub(super) fn membership(&self, id: MdId, node: Node<'_>) -> Check {
        let Node::Di(node) = node else { return Ok(()) };
        ensure!(
            node.kind != DiKind::CompileUnit || self.lists.units.contains(&MdValue::Node(id)),
            "a `!DICompileUnit` is not in `!llvm.dbg.cu`"
        );
        ensure!(
            node.kind != DiKind::Subprogram
                || !is_definition(node)
                || node.node(DiField::Unit).is_some(),
            "the definition of a subprogram must have a `unit`"
        );
        Ok(())
    }

    #[inline]
    fn location(&self, id: MdId, location: &Location) -> Check {
        ensure!(
            location.inlined_at.is_none_or(|outer| self.scopes.is_location(outer)),
            "`inlinedAt` must be a location"
        );
        self.code_scope(location.scope)?;
        ensure!(
            self.scopes.subprogram(id).is_some(),
            "a chain of `inlinedAt` ends in no subprogram"
        );
        Ok(())
    }

    /// Checks the scope of a location or lexical block.
    #[inline]
    fn code_scope(&self, scope: MdId) -> Check {
        ensure!(
            self.scopes.holds_code(scope),
            "a scope of code must lead to the definition of a subprogram"
        );
        Ok(())
    }

    fn fields(&self, node: DiNode<'_>) -> Check {
        let plain = &PLAINLY_ALLOWED[node.kind as usize];
        let is_open = |it: &&Field| sort(self.module, it.value()) & plain[it.key as usize] == 0;
        for field in node.fields.iter().filter(is_open) {
            let fits = match (allowed(node.kind, field.key), field.value()) {
                (Allowed::Any, _) => true,
                (Allowed::One(sorts), value) => sort(self.module, value) & sorts != 0,
                (Allowed::List(sorts), list) => {
                    self.lists.contents(self.module, list).is_some_and(|held| held & !sorts == 0)
                }
            };
            ensure!(
                fits,
                "the `{}` of a `!{}` is of the wrong kind",
                field.key.ll(),
                node.kind.ll()
            );
            match (field.key, field.value()) {
                (_, MdValue::Expr(id)) => expression::check(self.module, id)?,
                (DiField::Tag, MdValue::Int(tag)) => {
                    let tags = tags(node.kind);
                    ensure!(
                        tags.is_empty() || tags.contains(&tag),
                        "a `!{}` cannot have this tag",
                        node.kind.ll()
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn rules(&self, id: MdId, node: DiNode<'_>) -> Check {
        use DiField as F;
        let module = self.module;
        let name = node.kind.ll();
        let has = |field| node.get(field) != MdValue::Null;
        let needs = |field: DiField| -> Check {
            let is_empty = module.md_text(node.get(field)).is_some_and(<[u8]>::is_empty);
            ensure!(has(field) && !is_empty, "this `!{name}` needs a `{}`", field.ll());
            Ok(())
        };
        match node.kind {
            DiKind::LocalVariable | DiKind::Label => needs(F::Scope),
            DiKind::LexicalBlock | DiKind::LexicalBlockFile => {
                ensure!(
                    node.small(F::Line) > 0 || node.small(F::Column) == 0,
                    "a `!{name}` has a column but no line"
                );
                node.node(F::Scope).map_or_else(|| needs(F::Scope), |scope| self.code_scope(scope))
            }
            DiKind::DerivedType => self.derived_type(node),
            DiKind::CompositeType => self.composite_type(node),
            DiKind::Subprogram => self.subprogram(id, node),
            DiKind::Subrange | DiKind::GenericSubrange => {
                ensure!(
                    !has(F::Count) || !has(F::UpperBound),
                    "a `!{name}` has both `count` and `upperBound`"
                );
                if node.kind == DiKind::GenericSubrange {
                    return needs(F::LowerBound).and_then(|()| needs(F::Stride));
                }
                ensure!(
                    module.md_int(node.get(F::Count)).is_none_or(|count| count >= -1),
                    "a `count` is below -1"
                );
                Ok(())
            }
            DiKind::File => {
                let digits =
                    [None, Some(32), Some(40), Some(64)].get(node.small(F::ChecksumKind) as usize);
                let (Some(&Some(digits)), Some(sum)) =
                    (digits, module.md_text(node.get(F::Checksum)))
                else {
                    return Ok(());
                };
                ensure!(
                    sum.len() == digits && sum.iter().all(u8::is_ascii_hexdigit),
                    "a `checksum` is malformed"
                );
                Ok(())
            }
            DiKind::CompileUnit => {
                ensure!(module.metadata.is_distinct(id), "a `!{name}` must be `distinct`");
                let file = node.node(F::File).and_then(|file| module.metadata.di(file));
                let filename = file.and_then(|file| module.md_text(file.get(F::Filename)));
                ensure!(
                    filename.is_some_and(|name| !name.is_empty()),
                    "a `!{name}` needs a file with a name"
                );
                Ok(())
            }
            DiKind::GlobalVariable if node.get(F::IsDefinition) != MdValue::Int(0) => {
                needs(F::Type)
            }
            DiKind::GlobalVariableExpression => {
                let variable = node.node(F::Var).and_then(|variable| module.metadata.di(variable));
                match (variable, node.get(F::Expr)) {
                    (Some(variable), MdValue::Expr(id)) => {
                        expression::check_fragment(module, variable, id)
                    }
                    _ => needs(F::Var),
                }
            }
            DiKind::Module | DiKind::Macro => needs(F::Name),
            _ => Ok(()),
        }
    }

    fn derived_type(&self, node: DiNode<'_>) -> Check {
        let kind = node.small(DiField::Tag);
        ensure!(
            kind != tag::variable || node.small(DiField::Flags) & flag::StaticMember != 0,
            "a `DW_TAG_variable` member must be static"
        );
        ensure!(
            kind != tag::ptr_to_member_type
                || sort(self.module, node.get(DiField::ExtraData)) & (TYPE | NULL) != 0,
            "the `extraData` of a pointer to a member must be a type"
        );
        ensure!(
            node.get(DiField::DwarfAddressSpace) == MdValue::Null
                || [tag::pointer_type, tag::reference_type, tag::rvalue_reference_type]
                    .contains(&kind),
            "only a pointer or reference can have a `dwarfAddressSpace`"
        );
        Ok(())
    }

    fn composite_type(&self, node: DiNode<'_>) -> Check {
        use DiField as F;
        let (kind, flags) = (node.small(F::Tag), node.small(F::Flags));
        for field in node.fields.iter().filter(|field| field.value() != MdValue::Null) {
            let fits = match field.key {
                F::DataLocation | F::Associated | F::Allocated | F::Rank => kind == tag::array_type,
                F::Discriminator => kind == tag::variant_part,
                _ => true,
            };
            ensure!(fits, "a `!DICompositeType` with this tag cannot have `{}`", field.key.ll());
        }
        ensure!(
            kind != tag::array_type || node.node(F::BaseType).is_some(),
            "an array type needs a `baseType`"
        );
        ensure!(flags & flag::ReservedBit4 == 0, "`DIFlagBlockByrefStruct` no longer exists");
        ensure!(
            flags & flag::Vector == 0
                || matches!(self.module.metadata.tuple(node.get(F::Elements)),
                    Some(&[range]) if self.is(range, DiKind::Subrange) || self.is(range, DiKind::SubrangeType)),
            "a vector type needs one subrange"
        );
        Ok(())
    }

    fn subprogram(&self, id: MdId, node: DiNode<'_>) -> Check {
        use DiField as F;
        let metadata = &self.module.metadata;
        ensure!(
            node.node(F::File).is_some() || node.small(F::Line) == 0,
            "a `!DISubprogram` has a line but no file"
        );
        let declaration = node.node(F::Declaration).and_then(|id| metadata.di(id));
        if is_definition(node) {
            ensure!(metadata.is_distinct(id), "the definition of a subprogram must be `distinct`");
            ensure!(
                !declaration.is_some_and(is_definition),
                "a subprogram's `declaration` is a definition"
            );
        } else {
            ensure!(
                node.node(F::Unit).is_none()
                    && declaration.is_none()
                    && node.small(F::Flags) & flag::AllCallsDescribed == 0,
                "the declaration of a subprogram has what only a definition can have"
            );
        }
        for retained in metadata.tuple(node.get(F::RetainedNodes)).unwrap_or_default() {
            let retained = retained.as_node().and_then(|id| metadata.di(id));
            let variable = retained.and_then(|it| metadata.di(it.node(F::Var)?));
            let scope = variable.or(retained).and_then(|it| it.node(F::Scope));
            ensure!(
                scope.and_then(|scope| self.scopes.subprogram(scope)) == Some(id),
                "a subprogram retains a node that is not in its scope"
            );
        }
        Ok(())
    }
}
