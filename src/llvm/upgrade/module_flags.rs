//! Module flags whose name, behaviour or value has changed.

use std::borrow::Cow;

use crate::ir::{MdValue, Module, NamedMetadata, Node, Offset, TypeId};
use crate::vocabulary::flag_behavior::{ERROR, MAX, MIN, OVERRIDE};

pub fn upgrade(module: &mut Module<'_>) {
    let is_flags = |named: &NamedMetadata<'_>| *named.name == *b"llvm.module.flags";
    let Some(place) = module.metadata.named.iter().position(is_flags) else { return };
    let offset = module.metadata.named[place].offset;
    let mut flags = std::mem::take(&mut module.metadata.named[place].operands);
    let mut editor = Editor { module, offset };
    let mut swift_versions = None;
    let (mut is_objective_c, mut has_class_properties) = (false, false);
    for flag in &mut flags {
        let module = &*editor.module;
        let Some(&[behaviour, key, value]) = module.metadata.tuple(*flag) else { continue };
        let Some(name) = module.md_text(key) else { continue };
        is_objective_c |= name == b"Objective-C Image Info Version";
        has_class_properties |= name == b"Objective-C Class Properties";
        let is_protection =
            name == b"branch-target-enforcement" || name.starts_with(b"sign-return-address");
        let items = match (name, module.md_int(behaviour), value) {
            (b"PIC Level", Some(ERROR | MAX), _) => [editor.behaviour(MIN), key, value],
            (b"PIE Level", Some(ERROR), _) => [editor.behaviour(MAX), key, value],
            (_, Some(ERROR), _) if is_protection => [editor.behaviour(MIN), key, value],
            (b"amdgpu_code_object_version", ..) => {
                [behaviour, editor.text(b"amdhsa_code_object_version"), value]
            }
            (b"Objective-C Image Info Section", _, MdValue::Text(id))
                if module.texts[id].contains(&b' ') =>
            {
                let section = module.texts[id].iter().copied().filter(|&byte| byte != b' ');
                let section: Vec<u8> = section.collect();
                [behaviour, key, editor.text(section)]
            }
            // Swift once kept its versions in the upper bytes.
            (b"Objective-C Garbage Collection", _, MdValue::Const(id))
                if module.constants[id].ty != TypeId::I8 =>
            {
                let Some(bits) = module.constants[id].as_int() else { continue };
                let [collection, abi, minor, major] = (bits as u32).to_le_bytes().map(i64::from);
                swift_versions = Some([abi, major, minor]).filter(|&versions| versions != [0; 3]);
                [editor.behaviour(ERROR), key, editor.int(TypeId::I8, collection)]
            }
            (b"Linker Options", ..) => {
                editor.add_linker_options(value);
                continue;
            }
            _ => continue,
        };
        *flag = editor.tuple(&items);
    }
    if is_objective_c && !has_class_properties {
        flags.push(editor.flag(OVERRIDE, "Objective-C Class Properties", TypeId::I32, 0));
    }
    if let Some([abi, major, minor]) = swift_versions {
        flags.push(editor.flag(ERROR, "Swift ABI Version", TypeId::I32, abi));
        flags.push(editor.flag(ERROR, "Swift Major Version", TypeId::I8, major));
        flags.push(editor.flag(ERROR, "Swift Minor Version", TypeId::I8, minor));
    }
    module.metadata.named[place].operands = flags;
}

struct Editor<'m, 'a> {
    module: &'m mut Module<'a>,
    offset: Offset,
}

impl<'a> Editor<'_, 'a> {
    fn int(&mut self, ty: TypeId, value: i64) -> MdValue {
        MdValue::Const(self.module.constants.int(&self.module.types, ty, value))
    }

    fn behaviour(&mut self, number: i128) -> MdValue {
        self.int(TypeId::I32, number as i64)
    }

    fn text(&mut self, text: impl Into<Cow<'a, [u8]>>) -> MdValue {
        MdValue::Text(self.module.texts.push(text.into()))
    }

    fn tuple(&mut self, items: &[MdValue]) -> MdValue {
        MdValue::Node(self.module.metadata.add(Node::Tuple(items), false, self.offset))
    }

    fn flag(&mut self, behaviour: i128, name: &'static str, ty: TypeId, value: i64) -> MdValue {
        let items = [self.behaviour(behaviour), self.text(name.as_bytes()), self.int(ty, value)];
        self.tuple(&items)
    }

    fn add_linker_options(&mut self, options: MdValue) {
        const NAME: &[u8] = b"llvm.linker.options";
        let metadata = &mut self.module.metadata;
        if metadata.named.iter().all(|named| *named.name != *NAME) {
            let options = metadata.tuple(options).unwrap_or(&[]).iter().copied();
            let operands = options.filter(|option| option.as_node().is_some()).collect();
            metadata.named.push(NamedMetadata { name: NAME.into(), operands, offset: self.offset });
        }
    }
}
