//! `!nvvm.annotations` of functions become a calling convention and attributes.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::ir::{
    Align, AttrSetId, AttrValue, Attribute, ConstKind, GlobalId, MdValue, Module, NamedMetadata,
    Node,
};
use crate::vocabulary::{AttrKind, CallingConv};

const PTX_KERNEL: CallingConv = CallingConv(71);

/// The annotations that hold one number, and the attribute for each.
const SCALARS: [(&str, &str); 4] = [
    ("maxclusterrank", "nvvm.maxclusterrank"),
    ("cluster_max_blocks", "nvvm.maxclusterrank"),
    ("minctasm", "nvvm.minctasm"),
    ("maxnreg", "nvvm.maxnreg"),
];

/// The annotations that end in `x`, `y` or `z`, and the attribute that lists all three.
const VECTORS: [(&str, &str); 3] = [
    ("maxntid", "nvvm.maxntid"),
    ("reqntid", "nvvm.reqntid"),
    ("cluster_dim_", "nvvm.cluster_dim"),
];

/// Where an attribute goes. Annotations count the result as 0 and parameters from 1.
#[derive(Clone, Copy)]
enum Slot {
    Function,
    Value(u64),
}

pub fn upgrade(module: &mut Module<'_>) {
    let is_annotations = |named: &NamedMetadata<'_>| *named.name == *b"nvvm.annotations";
    let Some(place) = module.metadata.named.iter().position(is_annotations) else { return };
    let nodes = std::mem::take(&mut module.metadata.named[place].operands);
    let nodes: IndexSet<MdValue, FxBuildHasher> = nodes.into_iter().collect();
    let left: Vec<_> = nodes.into_iter().filter_map(|node| upgrade_node(module, node)).collect();
    if left.is_empty() {
        module.metadata.named.remove(place);
    } else {
        module.metadata.named[place].operands = left;
    }
}

/// Yields what is left of `node`, which lists a global and then keys and values.
fn upgrade_node(module: &mut Module<'_>, node: MdValue) -> Option<MdValue> {
    let items = module.metadata.tuple(node).unwrap_or(&[]).to_vec();
    let function = match items.first() {
        Some(&MdValue::Const(address)) => match module.constants[address].kind {
            ConstKind::Global(id) if module.globals[id].function().is_some() => id,
            _ => return Some(node),
        },
        // The global that it spoke of was deleted.
        Some(MdValue::Null) => return None,
        _ => return Some(node),
    };
    let mut left = vec![items[0]];
    for pair in items[1..].chunks(2) {
        if !matches!(*pair, [key, value] if apply(module, function, key, value).is_some()) {
            left.extend(pair);
        }
    }
    let offset = module.metadata.offset(node.as_node()?);
    (left.len() > 1).then(|| MdValue::Node(module.metadata.add(Node::Tuple(&left), false, offset)))
}

/// `None` if the annotation has no newer form.
fn apply(module: &mut Module<'_>, id: GlobalId, key: MdValue, value: MdValue) -> Option<()> {
    let custom =
        |key: &'static str, value: Vec<u8>| Attribute::Custom(key.as_bytes().into(), value.into());
    let key = module.md_text(key)?;
    if key == b"grid_constant" {
        for parameter in module.metadata.tuple(value)?.to_vec() {
            let slot =
                Slot::Value(u64::try_from(module.md_int(parameter)?).ok().filter(|&n| n > 0)?);
            add(module, id, slot, custom("nvvm.grid_constant", Vec::new()))?;
        }
        return Some(());
    }
    let number = u64::try_from(module.md_int(value)?).ok()?;
    let decimal = number.to_string().into_bytes();
    if key == b"kernel" {
        if number != 0 {
            module.globals[id].function_mut()?.calling_conv = PTX_KERNEL;
        }
        return Some(());
    } else if key == b"align" {
        let bytes = AttrValue::Int(Align::from_bytes(number & 0xffff)?.bytes());
        return add(
            module,
            id,
            Slot::Value(number >> 16),
            Attribute::Known(AttrKind::AlignStack, bytes),
        );
    } else if let Some((_, name)) = SCALARS.iter().find(|row| row.0.as_bytes() == key) {
        return add(module, id, Slot::Function, custom(name, decimal));
    }
    let [ref stem @ .., axis @ b'x'..=b'z'] = *key else { return None };
    let (_, name) = VECTORS.iter().find(|row| row.0.as_bytes() == stem)?;
    let set = module.attributes[module.globals[id].function()?.attributes].function;
    let mut sizes: Vec<&[u8]> = match module.attributes[set]
        .iter()
        .find(|a| a.name() == name.as_bytes())
    {
        Some(Attribute::Custom(_, sizes)) => sizes.split(|&byte| byte == b',').take(3).collect(),
        _ => Vec::new(),
    };
    let axis = usize::from(axis - b'x');
    sizes.resize(sizes.len().max(axis + 1), b"1");
    sizes[axis] = &decimal;
    let sizes = sizes.join(&b',');
    add(module, id, Slot::Function, custom(name, sizes))
}

fn add<'a>(
    module: &mut Module<'a>,
    id: GlobalId,
    slot: Slot,
    attribute: Attribute<'a>,
) -> Option<()> {
    let Module { globals, attributes, types, .. } = module;
    let count = types.signature(globals[id].value_type)?.params.len();
    let function = globals[id].function_mut()?;
    let mut list = attributes[function.attributes].clone();
    let mut params = list.params.into_vec();
    params.resize(count, AttrSetId::EMPTY);
    let set = match slot {
        Slot::Function => &mut list.function,
        Slot::Value(0) => &mut list.result,
        Slot::Value(number) => params.get_mut(usize::try_from(number - 1).ok()?)?,
    };
    *set = attributes.set([&attributes[*set], &[attribute]].concat());
    function.attributes = attributes.list(list.function, list.result, &params);
    Some(())
}
