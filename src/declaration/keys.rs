//! The keys that a site asks to have forgotten.

#[derive(Clone, Copy)]
pub enum Keys<'a> {
    /// The empty key stands for the site as a whole.
    Only(&'a [u8]),
    /// The prefix is not empty.
    BeginningWith(&'a [u8]),
}
