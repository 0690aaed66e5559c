//! Arrays for the reads that have to be as quick as APCu's. The work is in `c/arrays.c`.

use super::bytes::Bytes;
use ext_php_rs::types::{ZendHashTable, Zval};

unsafe extern "C" {
    fn tally_texts_of(array: &ZendHashTable, texts: *mut Bytes) -> bool;
    fn tally_numbers_like(result: &mut Zval, like: &ZendHashTable, numbers: *const i64);
    safe fn tally_new_list(result: &mut Zval, length: u32);
    fn tally_add_pair(
        list: &mut Zval,
        text_name: Bytes,
        text: Bytes,
        number_name: Bytes,
        number: i64,
    );
}

/// The array's values. None unless all are strings.
pub fn texts_of(array: &ZendHashTable) -> Option<Vec<&[u8]>> {
    let mut texts = vec![Bytes::from(&[][..]); array.len()];
    // SAFETY: there is room for each of the array's values.
    if !unsafe { tally_texts_of(array, texts.as_mut_ptr()) } {
        return None;
    }
    // SAFETY: each is a string of the array's, which lives as long as the array is borrowed.
    let slice = |text: Bytes| unsafe { std::slice::from_raw_parts(text.start, text.length) };
    Some(texts.into_iter().map(slice).collect())
}

/// An array with the keys of `like`, and these values.
pub fn numbers_like(like: &ZendHashTable, numbers: &[i64]) -> Zval {
    assert_eq!(numbers.len(), like.len());
    let mut result = Zval::new();
    // SAFETY: there is a number for each key.
    unsafe { tally_numbers_like(&mut result, like, numbers.as_ptr()) };
    result
}

/// A list of arrays that each hold a text and a number under these two names.
pub fn pairs<'a>(
    [text_name, number_name]: [&str; 2],
    pairs: impl ExactSizeIterator<Item = (&'a [u8], i64)>,
) -> Zval {
    let mut result = Zval::new();
    tally_new_list(&mut result, pairs.len() as u32);
    let text_name = text_name.as_bytes().into();
    let number_name = number_name.as_bytes().into();
    for (text, number) in pairs {
        // SAFETY: `result` is a list, and all three texts are valid for the call.
        unsafe { tally_add_pair(&mut result, text_name, text.into(), number_name, number) };
    }
    result
}
