//! The attributes and metadata of GPUs that have a form in their targets' dialects.

use super::writer::Writer;
use crate::ir::{AttachmentKind, AttrSetId, Attribute, Function};
use crate::mlir::op::{Attr, Entry, Pool, TypeId};
use crate::mlir::targets::{
    self, Meaning, Meanings, ON_FUNCTIONS, ON_INSTRUCTIONS, ON_PARAMETERS, Shape,
};
use crate::options::MlirVersion;
use crate::vocabulary::AttrKind;

/// The form of a string attribute, if it has one from which just this value comes back.
pub fn entry<'m>(
    pool: &mut Pool<'m>,
    rows: &Meanings,
    release: MlirVersion,
    attribute: &'m Attribute<'m>,
) -> Option<Entry<'m>> {
    let Attribute::Custom(key, text) = attribute else { return None };
    let (name, shape) = targets::written_for(rows, release, key)?;
    let number = |text: &[u8]| {
        let number: i32 = str::from_utf8(text).ok()?.parse().ok()?;
        (number >= 0 && number.to_string().as_bytes() == text).then_some(number)
    };
    let value = match shape {
        Shape::Unit => text.is_empty().then_some(Attr::Unit)?,
        Shape::String => pool.string(&**text),
        Shape::Number => Attr::i32(number(text)?),
        Shape::Sizes => {
            let sizes: Option<Vec<i32>> = text.split(|&byte| byte == b',').map(number).collect();
            pool.ints(
                TypeId::I32,
                sizes.filter(|sizes| sizes.len() <= 3)?.into_iter().map(i64::from),
            )
        }
    };
    Some(Entry { key: name.as_bytes(), value })
}

impl<'c> Writer<'c> {
    /// The attribute that marks `function` as a kernel, unless the exporter would add defaults for it.
    pub fn kernel_mark(&self, function: &Function<'_>) -> Option<&'static str> {
        let convention =
            function.calling_conv.ll().filter(|_| function.calling_conv != <_>::default())?;
        let is_meant = |meaning| matches!(meaning, Meaning::Convention(word) if word == convention);
        let (mark, _) = targets::written(ON_FUNCTIONS, self.cx.release, is_meant)?;
        let sets = &self.module.attributes;
        let has = |key: &str| {
            sets[sets[function.attributes].function].iter().any(|it| it.name() == key.as_bytes())
        };
        let adds = |row: &(&str, Meaning)| {
            row.0 == mark && matches!(row.1, Meaning::Default(key, _) if !has(key))
        };
        (!ON_FUNCTIONS.iter().any(adds)).then_some(mark)
    }

    /// Whether a kernel's parameter has an attribute that a target's dialect holds. Those all
    /// describe an argument that is passed by value.
    pub fn has_target_attribute(&self, set: AttrSetId) -> bool {
        let sets = &self.module.attributes;
        let has_form = |it: &Attribute<'_>| {
            targets::written_for(ON_PARAMETERS, self.cx.release, it.name()).is_some()
        };
        sets.has(set, AttrKind::ByVal) && sets[set].iter().any(has_form)
    }

    /// Takes the attachments, of kinds that LLVM does not define, whose presence is all they say.
    #[cold]
    pub fn take_target_marks(&mut self) {
        for (position, attachment) in self.left.attachments.iter().enumerate() {
            let AttachmentKind::Custom(kind) = attachment.kind else { continue };
            let is_meant = |meaning| matches!(meaning, Meaning::Attachment(name) if *name.as_bytes() == self.module.texts[kind]);
            if let Some((name, Shape::Unit)) =
                targets::written(ON_INSTRUCTIONS, self.cx.release, is_meant)
                && self.module.metadata.tuple(attachment.value) == Some(&[])
                && self.left.keep_custom(position)
            {
                self.ops.annotate(name, Attr::Unit);
            }
        }
    }
}
