//! The class `Tally\Limit`. An object only holds its constructor's arguments, so making one touches no store.

use crate::error::{Error, Result};
use crate::ext::bindings::Registered;
use crate::ext::function::parameter::Array;
use crate::ext::function::{php_functions, register_final_class};
use crate::ext::state::{quietly, with_worker};
use crate::features::limits::{Limit, MAX_BANS, Verdict};
use crate::site::Site;
use crate::time::Seconds;
use ext_php_rs::flags::MethodFlags;
use ext_php_rs::zend::ClassEntry;
use std::mem::MaybeUninit;

/// `c/limit.c` has the same struct.
#[repr(C)]
struct Properties {
    name: *const u8,
    name_length: usize,
    limit: i64,
    period: i64,
    is_shadow: bool,
    has_cluster: bool,
    cluster: bool,
    ban_count: usize,
    bans: [MaybeUninit<i64>; MAX_BANS + 1],
}

unsafe extern "C" {
    safe fn tally_declare_limit_properties(class: &mut ClassEntry);
    // These read `$this`, so they are only for the methods of the class.
    fn tally_construct_limit() -> bool;
    fn tally_this_limit(properties: *mut Properties);
}

/// For the methods of the class alone. The limit is checked each time, since `unserialize()` can make any.
#[inline(always)]
fn with_this<T>(work: impl FnOnce(&Limit) -> T) -> std::result::Result<T, &'static str> {
    let mut properties = MaybeUninit::uninit();
    // SAFETY: PHP is calling a method of the class. That sets every field, and as many bans as it counts. The name is
    // the object's, which outlives the call.
    let limit = unsafe {
        tally_this_limit(properties.as_mut_ptr());
        let properties: &Properties = properties.assume_init_ref();
        Limit {
            name: Some(std::slice::from_raw_parts(
                properties.name,
                properties.name_length,
            )),
            limit: properties.limit,
            period: Seconds(properties.period),
            bans: std::slice::from_raw_parts(properties.bans.as_ptr().cast(), properties.ban_count),
            is_shadow: properties.is_shadow,
            cluster: properties.has_cluster.then_some(properties.cluster),
        }
    };
    limit.check()?;
    Ok(work(&limit))
}

fn with_this_or_throwing<T>(work: impl FnOnce(&Limit) -> Result<T>) -> Result<T> {
    with_this(work).map_err(|mistake| Error::Argument(mistake.into()))?
}

php_functions! {
    const METHODS: Typed;

    fn __construct(
        name: &[u8],
        limit: i64,
        period: i64,
        ban: Array = Array::Empty,
        shadow: bool = false,
        cluster: Option<bool> = None,
    ) -> Result<()> {
        // They have been converted in place, where the object takes them from.
        let _ = (name, limit, period, ban, shadow, cluster);
        // SAFETY: PHP is calling a method of the class.
        if !unsafe { tally_construct_limit() } {
            return Err(Error::Argument("a limit cannot be changed".into()));
        }
        with_this_or_throwing(|_| Ok(()))
    }

    #[fast_path(attempt_fast)]
    fn attempt(key: &[u8], cost: i64 = 1) -> Result<Verdict> {
        with_this_or_throwing(|limit| {
            quietly(|site| limit.attempt(site, key, cost), |error| without_store(limit, cost, error))
        })
    }

    fn peek(key: &[u8], cost: i64 = 1) -> Result<Verdict> {
        with_this_or_throwing(|limit| {
            quietly(|site| limit.peek(site, key, cost), |error| without_store(limit, cost, error))
        })
    }

    fn reserve(key: &[u8], cost: i64 = 1, max_wait: Option<f64> = None) -> Result<Option<i64>> {
        let turn = with_this_or_throwing(|limit| {
            quietly(|site| limit.reserve(site, key, cost, max_wait), |_| None)
        })?;
        Ok(turn.map(|turn| turn.0))
    }

    fn refund(key: &[u8], cost: i64 = 1) -> Result<()> {
        with_this_or_throwing(|limit| quietly(|site| limit.refund(site, key, cost), |_| ()))
    }

    fn reset(key: &[u8]) -> Result<()> {
        with_this_or_throwing(|limit| quietly(|site| limit.reset(site, key), |_| ()))
    }
}

#[inline(always)]
fn attempt_fast(site: &Site, key: &[u8], cost: i64) -> Option<Verdict> {
    let attempt = with_this(
        #[inline(always)]
        |limit| limit.attempt_fast(site, key, cost),
    );
    attempt.ok()?
}

#[cold]
fn without_store(limit: &Limit, cost: i64, error: &Error) -> Verdict {
    limit.without_store(
        cost.max(0),
        error,
        with_worker(|worker| worker.settings.fail_open),
    )
}

pub fn register() -> Registered {
    let methods = [(METHODS, MethodFlags::Public)];
    register_final_class("Tally\\Limit", tally_declare_limit_properties, &methods)
}
