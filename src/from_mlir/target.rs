//! The operations and attributes of GPU dialects, by the rows of [`targets`].

use bstr::{ByteSlice, join};

use super::call::{Argument, CallSite};
use super::{Builder, Built, Unread};
use crate::diag::Code;
use crate::intrinsic::push_type;
use crate::ir::{Attachment, AttachmentKind, Attribute, Type, TypeId, Value};
use crate::mlir::document::{Attr, Entry, Operation};
use crate::mlir::targets::{self, Form, Meaning, Meanings};
use crate::vocabulary::{CallingConv, MdKind};

/// What some attributes of GPU dialects come to.
#[derive(Default)]
pub struct Meant<'a> {
    pub convention: Option<CallingConv>,
    /// These hold unless another attribute has their key.
    pub defaults: Vec<Attribute<'a>>,
    pub attributes: Vec<Attribute<'a>>,
    pub attachments: Vec<Attachment>,
}

impl<'a> Builder<'_, 'a> {
    /// Takes the attributes that `rows` have.
    pub(super) fn take_meanings(
        &mut self,
        unread: &mut Unread<'_, 'a>,
        rows: &Meanings,
    ) -> Built<Meant<'a>> {
        let mut meant = Meant::default();
        for entry in std::mem::take(&mut unread.attributes) {
            if !self.add_meaning(&mut meant, entry, rows)? {
                unread.attributes.push(entry);
            }
        }
        Ok(meant)
    }

    /// `false` if `entry` is not among `rows`.
    pub(super) fn add_meaning(
        &mut self,
        meant: &mut Meant<'a>,
        &Entry { key, value }: &Entry<'a>,
        rows: &Meanings,
    ) -> Built<bool> {
        let mut rows = rows.iter().filter(|row| row.0.as_bytes() == key).peekable();
        let is_known = rows.peek().is_some();
        let custom = |key: &'static str, text| Attribute::Custom(key.as_bytes().into(), text);
        for &(_, meaning) in rows {
            match meaning {
                Meaning::Convention(word) => {
                    meant.convention = CallingConv::from_ll(word.as_bytes())
                }
                Meaning::Default(key, text) => {
                    meant.defaults.push(custom(key, text.as_bytes().into()))
                }
                Meaning::Text(name, prefix) => {
                    let text = self.spelled(value).ok_or_else(|| self.malformed(key))?;
                    meant.attributes.push(custom(name, [prefix.as_bytes(), &text].concat().into()));
                }
                Meaning::Attachment(name) => {
                    let numbers = self.document.array(value).unwrap_or_default();
                    let value = self.numbers(key, TypeId::I32, numbers)?;
                    meant.attachments.push(Attachment { kind: self.attachment_kind(name), value });
                }
            }
        }
        Ok(is_known)
    }

    pub(super) fn attachment_kind(&mut self, name: &'static str) -> AttachmentKind {
        MdKind::from_ll(name.as_bytes()).map_or_else(
            || AttachmentKind::Custom(self.text(name.as_bytes().into())),
            AttachmentKind::Known,
        )
    }

    /// `attr` as the value of a string attribute.
    fn spelled(&self, attr: Attr) -> Option<Vec<u8>> {
        let document = self.document;
        let number = |&attr: &Attr| Some(document.integer(attr)?.to_string());
        Some(match attr {
            Attr::Unit => Vec::new(),
            Attr::Bool(value) => value.to_string().into(),
            Attr::String(_) => document.string(attr)?.into(),
            Attr::Word(_) | Attr::Node(_) => document.word(attr)?.into(),
            _ => match document.array(attr) {
                Some(numbers) => join(",", numbers.iter().map(number).collect::<Option<Vec<_>>>()?),
                None => number(&attr)?.into(),
            },
        })
    }

    /// The name of the intrinsic that `operation` calls. Adds the arguments that are attributes.
    pub(super) fn target_intrinsic(
        &mut self,
        operation: &Operation,
        unread: &mut Unread<'_, '_>,
        site: &mut CallSite,
    ) -> Built<Vec<u8>> {
        // An attribute that is `false` is the same as none.
        let is_set = |entry: &&Entry<'_>| entry.value != Attr::Bool(false);
        let forms = targets::find(self.document.text(operation.name)).unwrap_or_default();
        let fitting = forms.iter().find_map(|form| {
            let name =
                self.name_by_conditions(form, unread.attributes.iter().copied().filter(is_set))?;
            self.fits(form, site).then_some((form, name))
        });
        let complaint = "is not supported with these types and attributes";
        let (form, name) =
            fitting.ok_or_else(|| self.refusal(operation, Code::Unsupported, complaint))?;
        for (index, argument) in form.arguments().enumerate() {
            let Some(key) = argument.key else { continue };
            let written = unread.take(key).or(argument.default.map(|value| Attr::Int(value, None)));
            let ty = self.module.types.intern(Type::Int(argument.ty[1..].parse().unwrap_or(32)));
            let value = written
                .and_then(|attr| self.scalar(attr, ty))
                .ok_or_else(|| self.malformed(key))?;
            site.args.insert(index, Argument::plain(Value::Const(value), ty));
        }
        if form.result == "t0" {
            site.result = site.args[0].ty;
        }
        form.conditions().for_each(|(key, _)| _ = unread.take(key));
        unread.attributes.retain(|entry| is_set(&&**entry));
        // Any other of the operation's own attributes would ask for another intrinsic.
        match unread.attributes.iter().all(|entry| entry.key.contains(&b'.')) {
            true => Ok(name),
            false => Err(self.refusal(operation, Code::Unsupported, complaint)),
        }
    }

    /// The intrinsic of `form`, if `attributes` meet its conditions.
    fn name_by_conditions<'e>(
        &self,
        form: &Form,
        attributes: impl Iterator<Item = &'e Entry<'e>> + Clone,
    ) -> Option<Vec<u8>> {
        form.conditions().try_fold(
            [b"llvm.", form.intrinsic.as_bytes()].concat(),
            |name, (key, allowed)| {
                let value = attributes.clone().find(|entry| entry.key == key.as_bytes())?.value;
                let Some(allowed) = allowed else { return Some(name) };
                let word = self.spelled(value)?;
                let is_allowed = allowed.split(',').any(|case| case.as_bytes() == word);
                is_allowed.then(|| name.replace(format!("{{{key}}}"), word))
            },
        )
    }

    /// Whether the operands and the result have the types of `form`.
    fn fits(&self, form: &Form, site: &CallSite) -> bool {
        let is = |ty, word: &str| {
            let mut spelled = Vec::new();
            push_type(&mut spelled, &self.module.types, ty);
            word == "_" || spelled == word.as_bytes()
        };
        let operands = Vec::from_iter(form.arguments().filter(|argument| argument.key.is_none()));
        let gives_none = matches!(form.result, "void" | "t0");
        operands.len() == site.args.len()
            && operands.iter().zip(&site.args).all(|(wanted, given)| is(given.ty, wanted.ty))
            && gives_none == (site.result == TypeId::VOID)
            && (gives_none || is(site.result, form.result))
    }
}
