//! Hit counters, and the drop-in names `lazyRecordHit`, `saveHitsToDb` and `SiteStatCounter`.

use super::{Bindings, DropIn, Registered};
use crate::db::WaitBudget;
use crate::declaration::{Given, Keys, MAX_ARGUMENT_BYTES};
use crate::error::{Error, Result, quoted, require};
use crate::ext::function::answer::MadeArray;
use crate::ext::function::{Function, leak_method_info, php_functions};
use crate::ext::php::arrays;
use crate::ext::php::value::{given, keys_and_values};
use crate::ext::state::{quietly, with_site};
use crate::features::counters::{self, Days};
use crate::operate::{self, FEATURES};
use crate::site::Site;
use ext_php_rs::builders::ClassBuilder;
use ext_php_rs::flags::MethodFlags;
use ext_php_rs::types::ZendHashTable;
use std::borrow::Cow;

pub const BINDINGS: Bindings = Bindings {
    functions: FUNCTIONS,
    drop_in: DropIn {
        functions: DROP_IN_FUNCTIONS,
        register_classes: register_counter,
        ..DropIn::NONE
    },
    ..Bindings::NONE
};

/// The key of the site total.
const SITE_TOTAL: &[u8] = b"";

php_functions! {
    const FUNCTIONS: Typed;

    #[fast_path(hit_fast)]
    fn tally_hit(key: &[u8] = SITE_TOTAL, by: i64 = 1) -> Result<bool> {
        counters::check(by)?;
        quietly(|site| counters::hit(site, key, by as u64).map(|()| true), |_| false)
    }

    #[fast_path(hits_if_fresh)]
    fn tally_hits(key: &[u8] = SITE_TOTAL, from: Option<&[u8]> = None, to: Option<&[u8]> = None) -> Result<i64> {
        let days = Days::parse(from, to)?;
        quietly(|site| counters::hits(site, key, days), |_| 0)
    }

    fn tally_hits_many(keys: &ZendHashTable, from: Option<&[u8]> = None, to: Option<&[u8]> = None) -> Result<MadeArray> {
        require(keys.len() <= counters::MAX_KEYS, "$keys must have at most 10,000 keys")?;
        let days = Days::parse(from, to)?;
        let converted;
        let texts = match arrays::texts_of(keys) {
            Some(texts) => texts,
            None => {
                converted = as_texts(keys)?;
                converted.iter().map(Cow::as_ref).collect()
            }
        };
        let totals = quietly(
            |site| counters::hits_of_many(site, WaitBudget::Page, &texts, days),
            |_| vec![0; texts.len()],
        )?;
        Ok(MadeArray(arrays::numbers_like(keys, &totals)))
    }

    fn tally_top(
        n: i64 = 10,
        from: Option<&[u8]> = None,
        to: Option<&[u8]> = None,
        prefix: &[u8] = b"",
    ) -> Result<MadeArray> {
        let days = Days::parse(from, to)?;
        let leaders = quietly(|site| counters::top(site, WaitBudget::Page, n, days, prefix), |_| Vec::new())?;
        let pairs = leaders.iter().map(|leader| (&leader.key[..], leader.hits));
        Ok(MadeArray(arrays::pairs(["key", "hits"], pairs)))
    }

    fn tally_recent_hits(seconds: i64 = 3600) -> Result<i64> {
        quietly(|site| counters::recent_hits(site, seconds), |_| 0)
    }

    fn tally_forget(key: &[u8]) -> Result<()> {
        require(key.len() <= MAX_ARGUMENT_BYTES, "$key must be at most 65536 bytes")?;
        with_site(|site| FEATURES.forget(site, Keys::Only(key)))?;
        Ok(())
    }
}

#[inline(always)]
fn hit_fast(site: &Site, key: &[u8], by: i64) -> Option<bool> {
    let by = u64::try_from(by).ok()?;
    counters::hit_fast(site, key, by)?;
    Some(true)
}

#[inline(always)]
fn hits_if_fresh(site: &Site, key: &[u8], from: Option<&[u8]>, to: Option<&[u8]>) -> Option<i64> {
    counters::hits_if_fresh(site, key, Days::parse(from, to).ok()?)
}

/// For keys of which some are integers, as the ids of posts are.
#[cold]
fn as_texts(keys: &ZendHashTable) -> Result<Vec<Cow<'_, [u8]>>> {
    let mut texts = Vec::new();
    for (position, key) in keys_and_values(keys) {
        match given(key) {
            Given::Bytes(text) => texts.push(text.into()),
            Given::Int(number) => texts.push(number.to_string().into_bytes().into()),
            _ => {
                let position = quoted(&position.bytes());
                let mistake = format!("$keys[{position}] must be a string or an int");
                return Err(Error::Argument(mistake));
            }
        }
    }
    Ok(texts)
}

php_functions! {
    const DROP_IN_FUNCTIONS: Untyped;

    #[fast_path(hit_total_fast)]
    fn lazyRecordHit() -> Result<()> {
        quietly(|site| counters::hit(site, SITE_TOTAL, 1), |_| ())
    }

    fn saveHitsToDb() -> Result<bool> {
        quietly(|site| operate::flush(site, &FEATURES).map(|_report| true), |_| false)
    }
}

#[inline(always)]
fn hit_total_fast(site: &Site) -> Option<()> {
    counters::hit_fast(site, SITE_TOTAL, 1)
}

/// The same two functions, as static methods.
fn register_counter() -> Registered {
    let class = ClassBuilder::new("SiteStatCounter")
        .registration(|_class, method_info| leak_method_info(method_info));
    let flags = MethodFlags::Public | MethodFlags::Static;
    Function::add_as_methods(DROP_IN_FUNCTIONS, flags, class).register()
}
