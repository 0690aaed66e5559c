//! Results as PHP values, and PHP values as plain data.

use super::call::{bytes_of, int_of};
use super::glue;
use crate::data::Data;
use crate::features::limits::Verdict;
use ext_php_rs::ffi::{IS_FALSE, IS_LONG, IS_TRUE};
use ext_php_rs::types::{ZendHashTable, ZendStr, Zval};

/// The engine passes `result` as null, so there is nothing in it to release.
pub trait Answer {
    fn give(self, result: &mut Zval);
}

impl Answer for () {
    #[inline(always)]
    fn give(self, _: &mut Zval) {}
}

impl Answer for bool {
    #[inline(always)]
    fn give(self, result: &mut Zval) {
        result.u1.type_info = if self { IS_TRUE } else { IS_FALSE };
    }
}

impl Answer for i64 {
    #[inline(always)]
    fn give(self, result: &mut Zval) {
        (result.value.lval, result.u1.type_info) = (self, IS_LONG);
    }
}

impl<T: Answer> Answer for Option<T> {
    #[inline(always)]
    fn give(self, result: &mut Zval) {
        if let Some(answer) = self {
            answer.give(result);
        }
    }
}

impl Answer for Verdict {
    fn give(self, result: &mut Zval) {
        glue::tally_new_verdict(
            result,
            self.allowed,
            self.limit,
            self.remaining,
            self.retry_after(),
            self.degraded,
        );
    }
}

impl Answer for Data {
    fn give(self, result: &mut Zval) {
        let value = |data: Data| {
            let mut value = Zval::null();
            data.give(&mut value);
            value
        };
        match self {
            Data::Null => {}
            Data::Bool(flag) => flag.give(result),
            Data::Int(number) => number.give(result),
            Data::Float(number) => result.set_double(number),
            Data::Bytes(bytes) => result.set_zend_string(ZendStr::new(bytes, false)),
            Data::List(items) => {
                let mut array = ZendHashTable::new();
                items
                    .into_iter()
                    .for_each(|item| _ = array.push(value(item)));
                result.set_hashtable(array);
            }
            Data::Map(entries) => {
                let mut array = ZendHashTable::new();
                entries
                    .into_iter()
                    .for_each(|(name, item)| _ = array.insert(name.as_str(), value(item)));
                result.set_hashtable(array);
            }
        }
    }
}

/// None for an array, an object or a resource.
pub fn scalar(value: &Zval) -> Option<Data> {
    let value = value.dereference();
    let text = || bytes_of(value).map(Data::from);
    let other = || {
        value
            .bool()
            .map(Data::Bool)
            .or(value.double().map(Data::Float))
            .or(value.is_null().then_some(Data::Null))
    };
    int_of(value).map(Data::Int).or_else(text).or_else(other)
}
