//! `!DILocation` and the other nodes of debug info.

use std::ops::RangeInclusive;

use nom::Parser;
use num_bigint::BigInt;

use super::error::{Parsed, expected};
use super::number::integer;
use super::state::Reader;
use super::token::{
    Input, ROUND, after, anything, digits, field_label, list, peek, skip, string, term, uint32,
    uint64, word,
};
use super::unit::References;
use crate::diag::{Code, Problem};
use crate::ir::{DiNode, Field, Location, MdId, MdValue, Node, Offset};
use crate::vocabulary::dwarf::{Names, subprogram_flag};
use crate::vocabulary::{DiField, DiKind, FieldSyntax};

/// Constants that have had another name.
const RENAMED: [(&str, &str); 2] = [
    ("DW_CC_LLVM_OpenCLKernel", "DW_CC_LLVM_DeviceKernel"),
    ("DIFlagFixedEnum", "DIFlagEnumClass"),
];

fn boolean(i: Input<'_>) -> Parsed<'_, bool> {
    term("`true` or `false`", |word| match word {
        b"true" => Some(true),
        b"false" => Some(false),
        _ => None,
    })(i)
}

fn label(i: Input<'_>) -> Parsed<'_, &[u8]> {
    field_label(i).map_or_else(|| expected(i, "a field such as `line:`"), Ok)
}

/// The integers that LLVM takes for a field; `None` for any.
#[inline]
fn range_of(kind: DiKind, key: DiField) -> Option<RangeInclusive<i128>> {
    use DiField::*;
    let most = match key {
        Value | Numerator | Denominator => return None,
        Count if kind == DiKind::Subrange => return Some(-1..=i64::MAX.into()),
        Count | LowerBound | UpperBound | Stride | Bias | Rank | Factor => {
            return Some(i64::MIN.into()..=i64::MAX.into());
        }
        ThisAdjustment => return Some(i32::MIN.into()..=i32::MAX.into()),
        Size | Offset | DwoId => u64::MAX,
        Tag | Arg | Column | Language | RuntimeLang | PtrAuthExtraDiscriminator => 0xffff,
        Encoding | Cc | Type => 0xff,
        PtrAuthKey => 7,
        EmissionKind | NameTableKind | ChecksumKind => 3,
        Kind => 2,
        _ => u32::MAX.into(),
    };
    Some(0..=most.into())
}

/// Which fields a node has had, by `DiField`.
#[derive(Clone, Copy, Default)]
struct FieldSet(u128);

const _: () = assert!(DiField::ALL.len() <= 128);

/// The fields of each kind of node.
static FIELDS_OF: [FieldSet; DiKind::ALL.len()] = {
    let mut sets = [FieldSet(0); DiKind::ALL.len()];
    let mut kind = 0;
    while kind < sets.len() {
        let mut fields = DiKind::ALL[kind].fields();
        while let [field, rest @ ..] = fields {
            sets[kind].0 |= 1 << *field as u32;
            fields = rest;
        }
        kind += 1;
    }
    sets
};

impl FieldSet {
    fn has(self, key: DiField) -> bool {
        self.0 >> key as u32 & 1 != 0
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
    /// Rule `location`, behind its name.
    pub fn location(
        &mut self,
        i: Input<'a>,
        distinct: bool,
        offset: Offset,
    ) -> Parsed<'a, MdValue> {
        let (i, location) = match self.usual_location(i) {
            Some((i, location)) => (i, Some(location)),
            None => self.any_location(i)?,
        };
        let node = location.as_ref().map_or(Node::Tuple(&[]), Node::Location);
        Ok((i, self.add_node(node, distinct, offset)))
    }

    /// A location just as LLVM prints it. These are a third of all lines with `-g`.
    #[inline]
    fn usual_location(&mut self, i: Input<'a>) -> Option<(Input<'a>, Location)> {
        #[inline(always)]
        fn number<'a, T: TryFrom<u64>>(label: &[u8], i: Input<'a>) -> Option<(Input<'a>, T)> {
            let (i, value) = digits(i.strip_prefix(label)?)?;
            Some((i, T::try_from(value).ok()?))
        }
        let (i, line) = number(b"(line: ", i)?;
        let (i, column) = number(b", column: ", i).unwrap_or((i, 0));
        let (i, scope) = number(b", scope: !", i)?;
        let (i, inlined_at) = number(b", inlinedAt: !", i).map_or((i, None), |(i, n)| (i, Some(n)));
        let (i, atom_group) = number(b", atomGroup: ", i).unwrap_or((i, 0));
        let (i, atom_rank) = number(b", atomRank: ", i).unwrap_or((i, 0));
        let i = after(b')', i)?;
        let scope = self.unit.references.numbered(scope);
        let inlined_at = inlined_at.map(|number| self.unit.references.numbered(number));
        let is_implicit_code = false;
        Some((
            i,
            Location { line, scope, inlined_at, atom_group, column, atom_rank, is_implicit_code },
        ))
    }

    /// `None` if it has no usable scope, which is then reported.
    fn any_location(&mut self, start: Input<'a>) -> Parsed<'a, Option<Location>> {
        const NAMES: [&str; 7] =
            ["line", "column", "atomGroup", "atomRank", "isImplicitCode", "scope", "inlinedAt"];
        const MOST: [u64; 4] = [u32::MAX as u64, u16::MAX as u64, u64::MAX, u8::MAX as u64];
        let (mut seen, mut numbers, mut nodes) = ([false; 7], [0; 5], [MdValue::Null; 2]);
        let (i, ()) = list(ROUND, start, |at| {
            let (i, name) = label(at)?;
            let Some(slot) = NAMES.iter().position(|known| known.as_bytes() == name) else {
                self.unknown(at, name, "DILocation");
                return anything(i);
            };
            if std::mem::replace(&mut seen[slot], true) {
                self.repeated_field(at, NAMES[slot]);
            }
            match slot {
                0..4 => uint64(i).map(|(rest, number)| {
                    if number > MOST[slot] {
                        self.invalid(i, format!("`{}` is at most {}", NAMES[slot], MOST[slot]));
                    }
                    (rest, numbers[slot] = number)
                }),
                4 => boolean.map(|on| numbers[slot] = on.into()).parse(i),
                _ => self.nullable_metadata(i).map(|(i, node)| (i, nodes[slot - 5] = node)),
            }
        })?;
        let [line, column, atom_group, atom_rank, is_implicit_code] = numbers;
        match nodes {
            [MdValue::Null, _] => self.invalid(start, "a `!DILocation` needs a `scope`"),
            [MdValue::Node(_), MdValue::Node(_) | MdValue::Null] => {}
            _ => self.debug_fault(start, "a location refers to something that is not a node"),
        }
        let location = nodes[0].as_node().map(|scope: MdId| Location {
            line: line as u32,
            scope,
            inlined_at: nodes[1].as_node(),
            atom_group: u32::try_from(atom_group).unwrap_or(u32::MAX),
            column: column as u16,
            atom_rank: atom_rank as u8,
            is_implicit_code: is_implicit_code != 0,
        });
        Ok((i, location))
    }

    #[cold]
    fn repeated_field(&mut self, at: Input<'a>, name: &str) {
        self.error(Code::Redefined, at, format!("the field `{name}` is given twice"));
    }

    /// Rule `debug_node`, behind its name.
    pub fn debug_node(
        &mut self,
        start: Input<'a>,
        kind: DiKind,
        distinct: bool,
        offset: Offset,
    ) -> Parsed<'a, MdValue> {
        let base = self.stacks.fields.len();
        let mut seen = FieldSet::default();
        let mut old_flags = OldSubprogramFlags(subprogram_flag::Definition);
        let (i, ()) = list(ROUND, start, |at| {
            let (i, name) = label(at)?;
            let key = match DiField::from_ll(name).filter(|&key| FIELDS_OF[kind as usize].has(key))
            {
                Some(key) => key,
                None if kind == DiKind::Subprogram && name == b"variables" => {
                    DiField::RetainedNodes
                }
                None => {
                    let old = (kind == DiKind::Subprogram).then(|| old_flags.read(name, i));
                    return old.flatten().unwrap_or_else(|| {
                        self.unknown(at, name, kind.ll());
                        anything(i)
                    });
                }
            };
            if seen.has(key) {
                self.repeated_field(at, key.ll());
            }
            seen.0 |= 1 << key as u32;
            let (i, value) = self.field_value(i, kind, key)?;
            self.stacks.fields.push(Field { key, value });
            Ok((i, ()))
        })?;
        if kind == DiKind::Subprogram && !seen.has(DiField::SpFlags) {
            let value = MdValue::Int(old_flags.0);
            self.stacks.fields.push(Field { key: DiField::SpFlags, value });
        }
        let node = DiNode { kind, fields: &self.stacks.fields[base..] };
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

    /// The value of the field `key`, as the rule for the fields of `kind` has it.
    #[inline]
    fn field_value(&mut self, i: Input<'a>, kind: DiKind, key: DiField) -> Parsed<'a, MdValue> {
        let is_number = matches!(i, [b'0'..=b'9' | b'-', ..] | [b'u' | b's', b'0', b'x', ..]);
        match key.syntax(kind) {
            FieldSyntax::Text => string(i).map(|(i, text)| (i, MdValue::Text(self.text(text)))),
            FieldSyntax::Bool => boolean.map(|on| MdValue::Int(on.into())).parse(i),
            FieldSyntax::Int => self.integer_field(i, kind, key),
            FieldSyntax::IntOrNode | FieldSyntax::Named(_) if is_number => {
                self.integer_field(i, kind, key)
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

    #[inline]
    fn integer_field(&mut self, at: Input<'a>, kind: DiKind, key: DiField) -> Parsed<'a, MdValue> {
        let range = range_of(kind, key);
        let fits = |value: i128| range.as_ref().is_none_or(|range| range.contains(&value));
        if let Some((i, value)) = digits(at)
            && let Ok(small) = u32::try_from(value)
            && fits(value.into())
        {
            return Ok((skip(i), MdValue::Int(small)));
        }
        let (i, value): (_, BigInt) = integer(at)?;
        if let Some(range) = range.as_ref().filter(|_| !i128::try_from(&value).is_ok_and(fits)) {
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

    /// One of `names`. A name that only a later LLVM has is read as 0.
    #[inline]
    fn named_constant(&mut self, at: Input<'a>, names: &Names, kind: DiKind) -> Parsed<'a, u32> {
        let (i, name) = word(at);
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
