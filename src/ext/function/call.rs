//! One call from PHP: its arguments in, and its result or exception out.

use super::answer::Answer;
use super::parameter::{Argument, Parameter};
use crate::error::Result;
use crate::ext::{exception, state};
use crate::site::Site;
use ext_php_rs::ffi::zend_wrong_parameters_count_error;
use ext_php_rs::types::Zval;
use ext_php_rs::zend::ExecuteData;
use std::marker::PhantomData;

/// How many arguments a function accepts.
#[derive(Clone, Copy)]
pub struct Arity {
    pub min: u32,
    pub max: u32,
}

impl Arity {
    #[inline(always)]
    fn allows(self, count: u32) -> bool {
        (self.min..=self.max).contains(&count)
    }
}

/// The full path. `body` converts the arguments and does the work. It returns None if a conversion has thrown.
#[inline(always)]
pub fn run<'a, T: Answer>(
    function: &'static str,
    frame: &'a mut ExecuteData,
    result: &mut Zval,
    arity: Arity,
    body: impl FnOnce(&mut Arguments<'a>) -> Option<Result<T>>,
) {
    let mut arguments = Arguments::of(frame);
    if !arity.allows(arguments.count) {
        // SAFETY: PHP is calling one of these functions, which is the one that the message names.
        return unsafe { zend_wrong_parameters_count_error(arity.min, arity.max) };
    }
    let outcome = state::unless_it_panics(
        #[inline(always)]
        move || {
            if let Some(answer) = body(&mut arguments) {
                answer?.give(result);
            }
            Ok(())
        },
    );
    if let Err(error) = outcome {
        exception::raise(function, &error);
    }
}

/// Answers the common case of a hot function: arguments of the right types, and a record that is there already.
/// `fast_path` cannot fail. If it returns None it must have changed nothing, and the full path runs.
///
/// A fast path is a second way to the same answer, so it has to earn its place. It takes a quarter of the instructions
/// off `tally_hit` and `tally_allow`. Only a call that a page makes on every view has one.
#[inline(always)]
pub fn try_fast_path<'a, T>(
    frame: &'a mut ExecuteData,
    arity: Arity,
    fast_path: impl FnOnce(&mut Arguments<'a>, &Site) -> Option<T>,
) -> Option<T> {
    state::with_ready_site(
        #[inline(always)]
        move |site| {
            let mut arguments = Arguments::of(frame);
            if !arity.allows(arguments.count) {
                return None;
            }
            fast_path(&mut arguments, site)
        },
    )
}

/// The arguments of a call, to be taken from first to last. ext-php-rs's `ArgParser` would allocate.
pub struct Arguments<'a> {
    frame: *mut ExecuteData,
    count: u32,
    /// The index of the next argument to take.
    position: u32,
    call: PhantomData<&'a mut ExecuteData>,
}

impl<'a> Arguments<'a> {
    #[inline(always)]
    fn of(frame: &'a mut ExecuteData) -> Self {
        Self {
            // SAFETY: the engine keeps the number of arguments there for every call.
            count: unsafe { frame.This.u2.num_args },
            frame,
            position: 0,
            call: PhantomData,
        }
    }

    /// None if it was left out.
    #[inline(always)]
    fn next(&mut self) -> Option<Argument<'a>> {
        const FRAME_IN_ZVALS: usize = size_of::<ExecuteData>().div_ceil(size_of::<Zval>());
        let position = self.position;
        self.position += 1;
        if position >= self.count {
            return None;
        }
        let offset = FRAME_IN_ZVALS + position as usize;
        // SAFETY: the arguments follow the frame, which owns them until the call returns. Each is taken once.
        let value = unsafe { &mut *self.frame.cast::<Zval>().add(offset) };
        Some(Argument {
            value,
            number: position + 1,
        })
    }

    /// The next argument, converted if need be. None if that has thrown.
    #[inline(always)]
    pub fn convert<T: Parameter<'a>>(&mut self, default: Option<T>) -> Option<T> {
        match self.next() {
            Some(argument) => T::convert(argument),
            None => default.or(T::LEFT_OUT),
        }
    }

    /// The next argument as it was passed. None if it would need converting.
    #[inline(always)]
    pub fn read<T: Parameter<'a>>(&mut self, default: Option<T>) -> Option<T> {
        Some(match self.next() {
            Some(argument) => T::read(argument.value)?,
            None => default?,
        })
    }
}
