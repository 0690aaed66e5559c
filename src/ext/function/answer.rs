//! The types that a function can return.

use crate::data::Data;
use crate::ext::php::value::zval_of;
use ext_php_rs::ffi::{IS_FALSE, IS_LONG, IS_TRUE};
use ext_php_rs::flags::DataType;
use ext_php_rs::types::Zval;

/// Like ext-php-rs's `IntoZval`, but faster: that first looks for an old value to release, in a call that is not
/// inlined. The engine passes `result` as null, so there is none.
pub trait Answer {
    /// What PHP shows as the return type.
    const TYPE: DataType;
    const IS_NULLABLE: bool = false;

    fn give(self, result: &mut Zval);
}

impl Answer for () {
    const TYPE: DataType = DataType::Void;

    #[inline(always)]
    fn give(self, _: &mut Zval) {}
}

impl Answer for bool {
    const TYPE: DataType = DataType::Bool;

    #[inline(always)]
    fn give(self, result: &mut Zval) {
        result.u1.type_info = if self { IS_TRUE } else { IS_FALSE };
    }
}

impl Answer for i64 {
    const TYPE: DataType = DataType::Long;

    #[inline(always)]
    fn give(self, result: &mut Zval) {
        result.value.lval = self;
        result.u1.type_info = IS_LONG;
    }
}

impl<T: Answer> Answer for Option<T> {
    const TYPE: DataType = T::TYPE;
    const IS_NULLABLE: bool = true;

    #[inline(always)]
    fn give(self, result: &mut Zval) {
        if let Some(answer) = self {
            answer.give(result);
        }
    }
}

impl Answer for String {
    const TYPE: DataType = DataType::String;

    fn give(self, result: &mut Zval) {
        Data::Bytes(self.into_bytes()).give(result);
    }
}

impl Answer for Data {
    const TYPE: DataType = DataType::Mixed;

    fn give(self, result: &mut Zval) {
        hand_over(zval_of(self), result);
    }
}

fn hand_over(value: Zval, result: &mut Zval) {
    let value = std::mem::ManuallyDrop::new(value);
    // The rest of `result` is the engine's.
    result.value = value.value;
    result.u1 = value.u1;
}

/// An array that has already been built as a zval.
pub struct MadeArray(pub Zval);

impl Answer for MadeArray {
    const TYPE: DataType = DataType::Array;

    fn give(self, result: &mut Zval) {
        hand_over(self.0, result);
    }
}

/// Data that is a list or a map.
pub struct AsArray(pub Data);

impl Answer for AsArray {
    const TYPE: DataType = DataType::Array;

    fn give(self, result: &mut Zval) {
        let Self(data) = self;
        data.give(result);
    }
}
