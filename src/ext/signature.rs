//! Turns signatures, written as PHP writes them, into the tables that the engine registers.

use super::call::mask;
use ext_php_rs::args::Arg;
use ext_php_rs::builders::FunctionBuilder;
use ext_php_rs::flags::{DataType, MethodFlags};
use ext_php_rs::types::Zval;
use ext_php_rs::zend::{ExecuteData, FunctionEntry};

pub struct Function {
    pub signature: &'static str,
    pub handler: extern "C" fn(&mut ExecuteData, &mut Zval),
}

/// `function!("signature", body)`, where the body is a `fn(&Call) -> Outcome<impl Answer>`. A third argument is a
/// shortcut that is tried first: see `call::try_shortcut`.
macro_rules! function {
    ($signature:literal, $body:expr $(, $shortcut:expr)?) => {{
        use ext_php_rs::{types::Zval, zend::ExecuteData};
        const COUNTS: (u32, u32) = $crate::ext::signature::counts($signature);
        #[inline(never)]
        extern "C" fn in_full(frame: &mut ExecuteData, result: &mut Zval) {
            $crate::ext::call::run(frame, result, COUNTS, $body);
        }
        extern "C" fn handler(frame: &mut ExecuteData, result: &mut Zval) {
            $(if $crate::ext::call::try_shortcut(frame, result, COUNTS, $shortcut) {
                return;
            })?
            in_full(frame, result);
        }
        $crate::ext::signature::Function { signature: $signature, handler }
    }};
}
pub(super) use function;

/// The least and the most arguments. A signature with no return type is a drop-in name, which takes any number.
pub const fn counts(signature: &str) -> (u32, u32) {
    let (bytes, mut position, mut parameters, mut defaults) = (signature.as_bytes(), 0, 0, 0);
    while position < bytes.len() {
        parameters += (bytes[position] == b'$') as u32;
        defaults += (bytes[position] == b'=') as u32;
        position += 1;
    }
    if bytes[bytes.len() - 1] == b')' {
        (0, u32::MAX)
    } else {
        (parameters - defaults, parameters)
    }
}

fn type_mask(name: &str) -> u32 {
    let single = |name| match name {
        "" => 0,
        "int" => mask::INT,
        "float" => mask::FLOAT,
        "bool" => mask::BOOL,
        "string" => mask::STRING,
        "array" => mask::ARRAY,
        "void" => 1 << ext_php_rs::ffi::IS_VOID,
        "mixed" => mask::ANY,
        _ => unreachable!("the type {name}"),
    };
    name.trim_start_matches('?')
        .split('|')
        .map(single)
        .sum::<u32>()
        | if name.starts_with('?') { mask::NULL } else { 0 }
}

fn entry(function: &Function, flags: MethodFlags) -> FunctionEntry {
    let (name, rest) = function.signature.split_once('(').expect("a signature");
    let (parameters, returned) = rest.rsplit_once(')').expect("a signature");
    let (mut builder, returned) = (
        FunctionBuilder::new(name, function.handler),
        returned.trim_start_matches(": "),
    );
    let is_object = returned.contains('\\');
    let (mut masks, mut required) = (vec![(!is_object).then(|| type_mask(returned))], 0);
    for parameter in parameters
        .split(", ")
        .filter(|parameter| !parameter.is_empty())
    {
        let (kind, rest) = parameter.split_once('$').expect("a parameter");
        masks.push(Some(type_mask(kind.trim())));
        required += usize::from(!rest.contains('='));
        builder = builder.arg(match rest.split_once(" = ") {
            Some((name, default)) => Arg::new(name, DataType::Mixed).default(default),
            None => Arg::new(rest, DataType::Mixed),
        });
    }
    if is_object {
        builder = builder.returns(DataType::object(returned), false, false);
    }
    let (mut entry, mut info) = builder
        .required_args(required)
        .build()
        .expect("a valid signature");
    // The builder knows neither unions nor untyped parameters.
    info.iter_mut()
        .zip(masks)
        .for_each(|(info, mask)| info.type_.type_mask = mask.unwrap_or(info.type_.type_mask));
    entry.arg_info = Box::leak(info).as_ptr();
    entry.flags |= if name == "__construct" {
        MethodFlags::Private
    } else {
        flags
    }
    .bits();
    entry
}

/// The engine goes on using it, so it is never freed.
pub fn table<'a>(
    functions: impl Iterator<Item = &'a Function>,
    flags: MethodFlags,
) -> *const FunctionEntry {
    functions
        .map(|function| entry(function, flags))
        .chain([FunctionEntry::end()])
        .collect::<Vec<_>>()
        .leak()
        .as_ptr()
}
