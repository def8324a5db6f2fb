//! The nodes of debug info, other than locations and expressions.

use nom::Parser;

use super::debug_field::{FieldRule, later_label, range_of, rules_of};
use super::error::{Parsed, expected};
use super::number::{int64, integer};
use super::state::Reader;
use super::token::{
    Input, ROUND, after, anything, field_label, list, long_word, peek, skip, string, term, uint32,
};
use super::unit::References;
use crate::diag::{Code, Problem};
use crate::ir::{DiNode, Field, MdValue, Node, Offset};
use crate::vocabulary::dwarf::{Names, op, subprogram_flag};
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// Constants that have had another name.
const RENAMED: [(&str, &str); 2] = [
    ("DW_CC_LLVM_OpenCLKernel", "DW_CC_LLVM_DeviceKernel"),
    ("DIFlagFixedEnum", "DIFlagEnumClass"),
];

pub fn boolean(i: Input<'_>) -> Parsed<'_, bool> {
    term("`true` or `false`", |word| match word {
        b"true" => Some(true),
        b"false" => Some(false),
        _ => None,
    })(i)
}

pub fn label(i: Input<'_>) -> Parsed<'_, &[u8]> {
    field_label(i).map_or_else(|| expected(i, "a field such as `line:`"), Ok)
}

/// Some of the fields of one kind of node: a bit for each place in [`DiKind::fields`].
#[derive(Clone, Copy)]
struct FieldSet {
    kind: DiKind,
    bits: u32,
}

impl FieldSet {
    #[inline(always)]
    fn has(self, key: DiField) -> bool {
        self.kind.place_of(key).is_some_and(|place| self.bits & 1 << place != 0)
    }
}

/// What a `!DISubprogram` said in separate fields before LLVM 8.
struct OldSubprogramFlags(u32);

impl OldSubprogramFlags {
    /// Reads the value of the field `name`, if it is one of those.
    fn read<'a>(&mut self, name: &[u8], i: Input<'a>) -> Option<Parsed<'a, ()>> {
        let flag = match name {
            b"isLocal" => subprogram_flag::LocalToUnit,
            b"isDefinition" => subprogram_flag::Definition,
            b"isOptimized" => subprogram_flag::Optimized,
            b"virtuality" => {
                let virtuality = term("a virtuality", |word| match word {
                    b"0" | b"DW_VIRTUALITY_none" => Some(0),
                    b"1" | b"DW_VIRTUALITY_virtual" => Some(subprogram_flag::Virtual),
                    b"2" | b"DW_VIRTUALITY_pure_virtual" => Some(subprogram_flag::PureVirtual),
                    _ => None,
                });
                return Some(virtuality.map(|flag| self.0 |= flag).parse(i));
            }
            _ => return None,
        };
        Some(boolean.map(|on| self.0 = if on { self.0 | flag } else { self.0 & !flag }).parse(i))
    }
}

impl<'a> Reader<'a> {
    #[cold]
    pub fn repeated_field(&mut self, at: Input<'a>, name: &str) {
        self.error(Code::Redefined, at, format!("the field `{name}` is given twice"));
    }

    /// Rule `debug_node`, behind its name.
    #[inline(never)]
    pub fn debug_node(
        &mut self,
        start: Input<'a>,
        kind: DiKind,
        distinct: bool,
        offset: Offset,
    ) -> Parsed<'a, MdValue> {
        let base = self.stacks.fields.len();
        let mut seen = FieldSet { kind, bits: 0 };
        let mut old_flags = OldSubprogramFlags(subprogram_flag::Definition);
        let (rules, mut next) = (rules_of(kind), 0);
        let (i, ()) = list(
            ROUND,
            start,
            #[inline(always)]
            |at| {
                let (i, place) = match later_label(rules, next, at) {
                    Some(found) => found,
                    None => match self.other_field(at, kind, &mut old_flags)? {
                        (i, Some(place)) => (i, place),
                        (i, None) => return Ok((i, ())),
                    },
                };
                let rule = &rules[place];
                if seen.bits & 1 << place != 0 {
                    self.repeated_field(at, rule.key.ll());
                }
                (seen.bits, next) = (seen.bits | 1 << place, place + 1);
                let (i, value) = match rule.short_value(i) {
                    Some(found) => found,
                    None => self.field_value(skip(i), kind, rule)?,
                };
                self.stacks.fields.push(Field::new(rule.key, value));
                Ok((i, ()))
            },
        )?;
        if kind == DiKind::Subprogram && !seen.has(DiField::SpFlags) {
            let value = MdValue::Int(old_flags.0);
            self.stacks.fields.push(Field::new(DiField::SpFlags, value));
        }
        let node = DiNode::new(kind, &self.stacks.fields[base..]);
        let id = self.unit.module.metadata.add(Node::Di(node), distinct, offset);
        if let Some(fault) = self.node_fault(node, seen, distinct) {
            self.report(Problem::error(
                Code::InvalidIr,
                offset,
                format!("this `!{}` {fault}", kind.ll()),
            ));
        }
        self.stacks.fields.truncate(base);
        Ok((i, MdValue::Node(References::own(id))))
    }

    /// A field that LLVM 22 does not print so. Reads all of it, or else its label, and yields its place.
    #[cold]
    fn other_field(
        &mut self,
        at: Input<'a>,
        kind: DiKind,
        old_flags: &mut OldSubprogramFlags,
    ) -> Parsed<'a, Option<usize>> {
        let (i, name) = label(at)?;
        if let Some(place) = DiField::from_ll(name).and_then(|key| kind.place_of(key)) {
            return Ok((i, Some(place)));
        }
        let is_subprogram = kind == DiKind::Subprogram;
        if is_subprogram && name == b"variables" {
            return Ok((i, kind.place_of(DiField::RetainedNodes)));
        }
        let (i, ()) =
            is_subprogram.then(|| old_flags.read(name, i)).flatten().unwrap_or_else(|| {
                self.unknown(at, name, kind.ll());
                anything(i)
            })?;
        Ok((i, None))
    }

    /// What LLVM's parser, rather than its verifier, holds against `node`.
    #[inline]
    fn node_fault(&self, node: DiNode<'_>, seen: FieldSet, distinct: bool) -> Option<String> {
        use DiField::*;
        if let Some(missing) = node.kind.required_fields().iter().find(|&&key| !seen.has(key)) {
            return Some(format!("needs the field `{}`", missing.ll()));
        }
        let is_null = |key| node.get(key) == MdValue::Null;
        let text = |key| self.unit.module.md_text(node.get(key));
        let fault = match node.kind {
            DiKind::CompileUnit | DiKind::AssignId if !distinct => "must be `distinct`",
            DiKind::Subprogram
                if !distinct && node.small(SpFlags) & subprogram_flag::Definition != 0 =>
            {
                "is a definition, so it must be `distinct`"
            }
            DiKind::CompileUnit if is_null(File) => "needs a `file` other than `null`",
            DiKind::CompileUnit if seen.has(Language) == seen.has(SourceLanguageName) => {
                "needs either `language` or `sourceLanguageName`"
            }
            DiKind::CompileUnit if seen.has(SourceLanguageVersion) && seen.has(Language) => {
                "needs `sourceLanguageName` for its `sourceLanguageVersion`"
            }
            DiKind::LexicalBlock
            | DiKind::LexicalBlockFile
            | DiKind::LocalVariable
            | DiKind::Label
                if is_null(Scope) =>
            {
                "needs a `scope` other than `null`"
            }
            DiKind::File if seen.has(Checksum) != seen.has(ChecksumKind) => {
                "needs both `checksumkind` and `checksum`, or neither"
            }
            DiKind::Subrange if seen.has(Count) && is_null(Count) => "cannot have a `null` count",
            DiKind::GlobalVariable if text(Name) == Some(b"") => "cannot have an empty `name`",
            DiKind::Enumerator if node.small(IsUnsigned) != 0 => match node.get(Value) {
                MdValue::Number(id) if self.unit.module.texts[id].starts_with(b"-") => {
                    "is unsigned, so its `value` cannot be negative"
                }
                _ => return None,
            },
            _ => return None,
        };
        Some(fault.to_owned())
    }

    /// The value of a field, as the rule for the fields of `kind` has it.
    #[inline(always)]
    fn field_value(&mut self, i: Input<'a>, kind: DiKind, rule: &FieldRule) -> Parsed<'a, MdValue> {
        let is_number = || matches!(i, [b'0'..=b'9' | b'-', ..] | [b'u' | b's', b'0', b'x', ..]);
        match rule.syntax {
            FieldSyntax::Text => string(i).map(|(i, text)| (i, MdValue::Text(self.text(text)))),
            FieldSyntax::Bool => boolean.map(|on| MdValue::Int(on.into())).parse(i),
            FieldSyntax::Int => self.integer_field(i, kind, rule.key),
            FieldSyntax::IntOrNode if kind == DiKind::GenericSubrange && is_number() => {
                self.constant_expression(i)
            }
            FieldSyntax::IntOrNode | FieldSyntax::Named(_) if is_number() => {
                self.integer_field(i, kind, rule.key)
            }
            FieldSyntax::Node | FieldSyntax::IntOrNode => self.nullable_metadata(i),
            FieldSyntax::Named(names) => {
                self.named_constant(i, names, kind).map(|(i, value)| (i, MdValue::Int(value)))
            }
            FieldSyntax::Flags(names) => self.flag_field(i, names, kind),
            FieldSyntax::Operands => {
                let offset = self.offset(i);
                self.nested(i, |reader, i| reader.tuple(i, false, offset))
            }
        }
    }

    #[cold]
    fn integer_field(&mut self, at: Input<'a>, kind: DiKind, key: DiField) -> Parsed<'a, MdValue> {
        let (i, value) = integer(at)?;
        if let Some(range) = range_of(kind, key)
            && !i128::try_from(&value).is_ok_and(|value| range.contains(&value))
        {
            self.invalid(
                at,
                format!("`{}` is from {} to {}", key.ll(), range.start(), range.end()),
            );
        }
        let value = match u32::try_from(&value) {
            Ok(small) => MdValue::Int(small),
            Err(_) => MdValue::Number(self.text(value.to_string().into_bytes().into())),
        };
        Ok((i, value))
    }

    /// An integer that LLVM reads as an expression with that value.
    #[cold]
    fn constant_expression(&mut self, i: Input<'a>) -> Parsed<'a, MdValue> {
        let (i, value) = int64(i)?;
        let elements = [op::OP_consts.into(), value as u64].into();
        Ok((i, MdValue::Expr(self.unit.module.metadata.expressions.intern(elements))))
    }

    /// One of `names`. A name that only a later LLVM has is read as 0.
    #[inline(always)]
    fn named_constant(&mut self, at: Input<'a>, names: &Names, kind: DiKind) -> Parsed<'a, u32> {
        let (i, name) = long_word(at);
        let renamed = || RENAMED.iter().find(|row| row.0.as_bytes() == name);
        match names.value(name).or_else(|| names.value(renamed()?.1.as_bytes())) {
            Some(value) => Ok((i, value)),
            None if name.starts_with(names.prefix.as_bytes()) && peek(at).is_ascii_uppercase() => {
                self.unknown(at, name, kind.ll());
                Ok((i, 0))
            }
            None => expected(at, "one of this field's named constants"),
        }
    }

    fn flag_field(&mut self, mut i: Input<'a>, names: &Names, kind: DiKind) -> Parsed<'a, MdValue> {
        let mut bits = 0;
        loop {
            let (rest, flag) = match peek(i) {
                b'0'..=b'9' => uint32(i)?,
                _ => self.named_constant(i, names, kind)?,
            };
            bits |= flag;
            match after(b'|', rest) {
                Some(rest) => i = rest,
                None => return Ok((rest, MdValue::Int(bits))),
            }
        }
    }
}
