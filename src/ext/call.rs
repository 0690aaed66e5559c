//! One call from PHP: its arguments in, its result or exception out.
//!
//! An argument of the right type is read in place. Any other goes to PHP's own conversion, which gives the
//! coercions, `strict_types` and messages that PHP's functions have.

use super::answer::Answer;
use super::{glue, state};
use crate::error::Error;
use crate::site::Site;
use ext_php_rs::types::{ZendHashTable, Zval};
use ext_php_rs::zend::ExecuteData;

/// PHP's `MAY_BE_*`: one bit for each type of value.
pub mod mask {
    use ext_php_rs::ffi::{
        IS_ARRAY, IS_DOUBLE, IS_FALSE, IS_LONG, IS_NULL, IS_RESOURCE, IS_STRING, IS_TRUE,
    };

    pub const NULL: u32 = 1 << IS_NULL;
    pub const TRUE: u32 = 1 << IS_TRUE;
    pub const BOOL: u32 = 1 << IS_FALSE | TRUE;
    pub const INT: u32 = 1 << IS_LONG;
    pub const FLOAT: u32 = 1 << IS_DOUBLE;
    pub const STRING: u32 = 1 << IS_STRING;
    pub const ARRAY: u32 = 1 << IS_ARRAY;
    pub const ANY: u32 = (2 << IS_RESOURCE) - NULL;
}

pub enum Thrown {
    /// PHP has the exception already.
    Pending,
    Error(Error),
}

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub type Outcome<T> = Result<T, Thrown>;

pub struct Call {
    pub frame: *mut ExecuteData,
    count: u32,
}

#[inline(always)]
pub fn run<T: Answer>(
    frame: &mut ExecuteData,
    result: &mut Zval,
    (least, most): (u32, u32),
    body: impl FnOnce(&Call) -> Outcome<T>,
) {
    let call = Call::new(frame);
    if call.count < least || call.count > most {
        return glue::tally_wrong_count(least, most);
    }
    match state::unless_it_panics(|| Ok(body(&call).map(|answer| answer.give(result)))) {
        Ok(Ok(()) | Err(Thrown::Pending)) => {}
        Ok(Err(Thrown::Error(error))) | Err(error) => raise(&error),
    }
}

/// Answers the common case of a hot function: arguments of the right types, and a record that is there already.
/// `shortcut` has no errors to carry, only None, with which it must have changed nothing.
#[inline(always)]
pub fn try_shortcut<T: Answer>(
    frame: &mut ExecuteData,
    result: &mut Zval,
    (least, most): (u32, u32),
    shortcut: impl FnOnce(Plain, &Site) -> Option<T>,
) -> bool {
    let answer = state::with_ready_site(
        #[inline(always)]
        move |site| {
            let call = Call::new(frame);
            if (least..=most).contains(&call.count) {
                shortcut(Plain(&call), site)
            } else {
                None
            }
        },
    );
    answer.map(|answer| answer.give(result)).is_some()
}

/// The arguments as they were passed. Each is None if it would need converting.
#[derive(Clone, Copy)]
pub struct Plain<'a>(&'a Call);

impl<'a> Plain<'a> {
    #[inline(always)]
    fn get<T>(
        self,
        position: u32,
        default: T,
        read: impl FnOnce(&'a Zval) -> Option<T>,
    ) -> Option<T> {
        // SAFETY: the frame owns the argument until the call returns.
        self.0
            .slot(position)
            .map_or(Some(default), |slot| read(unsafe { &*slot }))
    }

    #[inline(always)]
    pub fn string(self, position: u32) -> Option<&'a [u8]> {
        self.get(position, &[][..], bytes_of)
    }

    #[inline(always)]
    pub fn int(self, position: u32, default: i64) -> Option<i64> {
        self.get(position, default, int_of)
    }

    #[inline(always)]
    pub fn bool_or_null(self, position: u32) -> Option<Option<bool>> {
        self.get(position, None, |value| {
            (type_bit(value) & (mask::BOOL | mask::NULL) != 0).then(|| bool_of(value))
        })
    }
}

#[cold]
fn raise(error: &Error) {
    match error {
        Error::Argument(mistake) => glue::value_error(mistake),
        _ => glue::throw(&error.to_string()),
    }
}

/// The bit of a value's type.
#[inline(always)]
pub fn type_bit(value: &Zval) -> u32 {
    // SAFETY: every zval has a type there.
    1 << (unsafe { value.u1.v.type_ } & 31)
}

#[inline(always)]
pub fn bytes_of(value: &Zval) -> Option<&[u8]> {
    // SAFETY: a string's zval points at a `zend_string` of `len` bytes, which lives as long as the zval.
    (type_bit(value) == mask::STRING).then(|| unsafe {
        let string = value.value.str_;
        std::slice::from_raw_parts((&raw const (*string).val).cast(), (*string).len)
    })
}

#[inline(always)]
pub fn int_of(value: &Zval) -> Option<i64> {
    if type_bit(value) == mask::INT {
        // SAFETY: the type says which member of the union is set.
        Some(unsafe { value.value.lval })
    } else {
        None
    }
}

#[inline(always)]
fn bool_of(value: &Zval) -> Option<bool> {
    (type_bit(value) & mask::BOOL != 0).then(|| type_bit(value) == mask::TRUE)
}

impl Call {
    #[inline(always)]
    fn new(frame: &mut ExecuteData) -> Self {
        Self {
            // SAFETY: the engine keeps the number of arguments there for every call.
            count: unsafe { frame.This.u2.num_args },
            frame,
        }
    }

    #[inline(always)]
    fn slot(&self, position: u32) -> Option<*mut Zval> {
        const FIRST: usize = size_of::<ExecuteData>().div_ceil(size_of::<Zval>());
        // SAFETY: the arguments follow the frame, and there are `count` of them.
        (position < self.count)
            .then(|| unsafe { self.frame.cast::<Zval>().add(FIRST + position as usize) })
    }

    /// The argument as one of the types in `mask`. None if it was left out.
    #[inline(always)]
    pub fn typed(&self, position: u32, mask: u32) -> Outcome<Option<&Zval>> {
        let Some(slot) = self.slot(position) else {
            return Ok(None);
        };
        // SAFETY: the frame owns the argument until the call returns, and it is borrowed only after any conversion.
        unsafe {
            if type_bit(&*slot) & mask == 0 && !glue::tally_coerce(slot, position + 1, mask) {
                return Err(Thrown::Pending);
            }
            Ok(Some(&*slot))
        }
    }

    /// The argument as it is if its type is in `mask`, or else as a string. None if it has no text.
    #[inline(always)]
    pub fn untyped(&self, position: u32, mask: u32) -> Option<&Zval> {
        let slot = self.slot(position)?;
        // SAFETY: as in `typed`.
        unsafe {
            (type_bit(&*slot) & (mask | mask::STRING) != 0 || glue::tally_stringify(slot))
                .then(|| &*slot)
        }
    }

    /// Empty if it was left out.
    #[inline(always)]
    pub fn string(&self, position: u32) -> Outcome<&[u8]> {
        Ok(self
            .typed(position, mask::STRING)?
            .and_then(bytes_of)
            .unwrap_or_default())
    }

    pub fn string_or_null(&self, position: u32) -> Outcome<Option<&[u8]>> {
        Ok(self
            .typed(position, mask::STRING | mask::NULL)?
            .and_then(bytes_of))
    }

    #[inline(always)]
    pub fn int(&self, position: u32, default: i64) -> Outcome<i64> {
        Ok(self
            .typed(position, mask::INT)?
            .and_then(int_of)
            .unwrap_or(default))
    }

    pub fn int_or_null(&self, position: u32) -> Outcome<Option<i64>> {
        Ok(self
            .typed(position, mask::INT | mask::NULL)?
            .and_then(int_of))
    }

    pub fn float(&self, position: u32) -> Outcome<f64> {
        Ok(self
            .typed(position, mask::FLOAT)?
            .and_then(Zval::double)
            .unwrap_or_default())
    }

    pub fn bool(&self, position: u32) -> Outcome<bool> {
        Ok(self.typed(position, mask::BOOL)?.is_some_and(Zval::is_true))
    }

    #[inline(always)]
    pub fn bool_or_null(&self, position: u32) -> Outcome<Option<bool>> {
        Ok(self
            .typed(position, mask::BOOL | mask::NULL)?
            .and_then(bool_of))
    }

    #[inline(always)]
    pub fn array(&self, position: u32) -> Outcome<Option<&ZendHashTable>> {
        Ok(self.typed(position, mask::ARRAY)?.and_then(Zval::array))
    }
}
