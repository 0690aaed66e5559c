//! Makes PHP functions of Rust functions.
//!
//! ext-php-rs's `#[php_function]` cannot give the surface of PHP's own functions: it does no weak coercion, has other
//! messages, and cannot declare a union or an untyped parameter. A call with two arguments also takes 28 to 45 ns
//! through it, which is more than the whole of a hit. So [`php_functions!`] writes the handlers, and ext-php-rs's
//! builders make the tables that PHP registers.

pub mod answer;
pub mod call;
pub mod parameter;
mod table;

pub use table::{
    Function, ParameterInfo, ReturnType, Style, leak_method_info, register, register_final_class,
};

/// Declares Rust functions, and a constant that lists them as PHP functions of the same names.
///
/// ```text
/// php_functions! {
///     const FUNCTIONS: Typed;
///
///     fn tally_greet(first_name: &[u8], times: i64 = 1) -> Result<bool> { … }
/// }
/// ```
///
/// PHP sees `tally_greet(string $firstName, int $times = 1): bool`. A parameter may be of any type that implements
/// [`parameter::Parameter`], and the result of any that implements [`answer::Answer`]. An error is thrown. `Typed` is a
/// [`Style`]. Each function also goes into `php/stubs/tally.php`, and a test holds the two together.
///
/// `#[fast_path(name)]` before a function names another that is tried first: see [`call::try_fast_path`]. It takes the
/// site and then the same parameters.
macro_rules! php_functions {
    (
        const $list:ident: $style:ident;
        $(
            $(#[doc = $doc:literal])*
            $(#[fast_path($fast_path:ident)])?
            fn $name:ident($($parameter:ident: $type:ty $(= $default:expr)?),* $(,)?) -> $returned:ty $body:block
        )*
    ) => {
        $(
            $(#[doc = $doc])*
            #[allow(non_snake_case, clippy::too_many_arguments)] // PHP's signature decides both.
            #[inline(always)]
            fn $name($($parameter: $type),*) -> $returned $body
        )*

        const $list: &[$crate::ext::function::Function] = &[$({
            use ext_php_rs::{types::Zval, zend::ExecuteData};
            use $crate::ext::function::{Function, ParameterInfo, ReturnType, Style, call};

            const ARITY: call::Arity = Style::$style.arity(&[$(php_functions!(@is_optional $($default)?)),*]);

            extern "C" fn handler(frame: &mut ExecuteData, result: &mut Zval) {
                php_functions!(@fast_path [$($fast_path)?] frame, result, $($parameter: $type [$($default)?])*);
                full_path(frame, result);
            }

            // Inlined, it would make the fast path save registers that only the full path needs.
            #[inline(never)]
            extern "C" fn full_path(frame: &mut ExecuteData, result: &mut Zval) {
                call::run(stringify!($name), frame, result, ARITY, #[inline(always)] |_arguments| {
                    $(let $parameter = _arguments.convert::<$type>(php_functions!(@default $($default)?))?;)*
                    Some($name($($parameter),*))
                });
            }

            fn parameters() -> Vec<ParameterInfo> {
                vec![$(ParameterInfo::of::<$type>(stringify!($parameter), php_functions!(@default $($default)?))),*]
            }

            Function {
                name: stringify!($name),
                style: Style::$style,
                handler,
                parameters,
                returns: ReturnType::of(std::marker::PhantomData::<$returned>),
            }
        }),*];
    };

    (@is_optional) => { false };
    (@is_optional $default:expr) => { true };

    (@default) => { None };
    (@default $default:expr) => { Some($default) };

    (@fast_path [] $($ignored:tt)*) => {};
    (@fast_path [$fast_path:ident] $frame:ident, $result:ident, $($parameter:ident: $type:ty [$($default:expr)?])*) => {
        let answer = call::try_fast_path($frame, ARITY, #[inline(always)] |_arguments, site| {
            $(let $parameter = _arguments.read::<$type>(php_functions!(@default $($default)?))?;)*
            $fast_path(site, $($parameter),*)
        });
        if let Some(answer) = answer {
            return $crate::ext::function::answer::Answer::give(answer, $result);
        }
    };
}
pub(super) use php_functions;
