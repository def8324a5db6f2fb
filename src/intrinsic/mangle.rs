//! How a type is spelled in the name of an overloaded intrinsic.

use crate::ir::{Type, TypeId, Types};
use crate::vocabulary::FloatKind;

pub fn push_type(out: &mut Vec<u8>, types: &Types<'_>, ty: TypeId) {
    let push_all = |out: &mut Vec<u8>, parts: &[TypeId]| {
        parts.iter().for_each(|&part| push_type(out, types, part));
    };
    match &types[ty] {
        Type::Void => out.extend(b"isVoid"),
        Type::Label => out.extend(b"label"),
        Type::Metadata => out.extend(b"Metadata"),
        Type::Token => out.extend(b"token"),
        Type::X86Amx => out.extend(b"x86amx"),
        Type::Float(FloatKind::PpcFp128) => out.extend(b"ppcf128"),
        Type::Float(kind) => out.extend(kind.mlir().as_bytes()),
        Type::Int(bits) => {
            out.push(b'i');
            push_int(out, *bits);
        }
        Type::Byte(bits) => {
            out.push(b'b');
            push_int(out, *bits);
        }
        Type::Ptr(space) => {
            out.push(b'p');
            push_int(out, *space);
        }
        Type::Array { len, element } => {
            out.push(b'a');
            push_int(out, *len);
            push_type(out, types, *element);
        }
        Type::Vector { len, scalable, element } => {
            out.extend(if *scalable { &b"nxv"[..] } else { b"v" });
            push_int(out, *len);
            push_type(out, types, *element);
        }
        Type::Struct(fields) => {
            out.extend(b"sl_");
            push_all(out, &fields.types);
            out.push(b's');
        }
        Type::Named(id) => {
            out.extend(b"s_");
            out.extend(types.structs[*id].name.text().unwrap_or_default());
            out.push(b's');
        }
        Type::Function(signature) => {
            out.extend(b"f_");
            push_type(out, types, signature.result);
            push_all(out, &signature.params);
            out.extend(if signature.variadic { &b"varargf"[..] } else { b"f" });
        }
        Type::Target(target) => {
            out.push(b't');
            out.extend(&*target.name);
            for &part in &target.types {
                out.push(b'_');
                push_type(out, types, part);
            }
            for &number in &target.integers {
                out.push(b'_');
                push_int(out, number);
            }
            out.push(b't');
        }
    }
}

/// The number, pointer or vector of them whose suffix is `word`.
pub fn parse_type(types: &mut Types<'_>, word: &str) -> Option<TypeId> {
    let (letters, rest) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
    let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    let number = digits.parse().ok()?;
    let ty = match letters {
        "i" => Type::Int(number),
        "p" => Type::Ptr(number),
        "v" | "nxv" => Type::Vector {
            len: number,
            scalable: letters == "nxv",
            element: parse_type(types, rest)?,
        },
        _ => Type::Float(FloatKind::from_mlir(word.as_bytes())?),
    };
    Some(types.intern(ty))
}

fn push_int(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
