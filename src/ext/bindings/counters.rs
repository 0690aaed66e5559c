//! Hit counters, and the drop-in names `lazyRecordHit`, `saveHitsToDb` and `SiteStatCounter`.

use super::{Bindings, DropIn, Registered};
use crate::data::Data;
use crate::db::Patience;
use crate::error::Result;
use crate::ext::function::answer::AsArray;
use crate::ext::function::{Function, leak_method_info, php_functions};
use crate::ext::state::{quietly, with_site};
use crate::features::counters::{self, Days};
use crate::operate::{self, FEATURES};
use crate::site::Site;
use ext_php_rs::builders::ClassBuilder;
use ext_php_rs::flags::MethodFlags;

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

    #[shortcut(hit_quickly)]
    fn tally_hit(key: &[u8] = SITE_TOTAL, by: i64 = 1) -> Result<bool> {
        counters::check(by)?;
        quietly(|site| counters::hit(site, key, by as u64).map(|()| true), |_| false)
    }

    fn tally_hits(key: &[u8] = SITE_TOTAL, from: Option<&[u8]> = None, to: Option<&[u8]> = None) -> Result<i64> {
        let days = Days::parse(from, to)?;
        quietly(|site| counters::hits(site, key, days), |_| 0)
    }

    fn tally_top(
        n: i64 = 10,
        from: Option<&[u8]> = None,
        to: Option<&[u8]> = None,
        prefix: &[u8] = b"",
    ) -> Result<AsArray> {
        let days = Days::parse(from, to)?;
        let top = quietly(
            |site| counters::top(site, Patience::Page, n, days, prefix),
            |_| Data::List(Vec::new()),
        )?;
        Ok(AsArray(top))
    }

    fn tally_recent_hits(seconds: i64 = 3600) -> Result<i64> {
        quietly(|site| counters::recent_hits(site, seconds), |_| 0)
    }

    fn tally_forget(key: &[u8]) -> Result<()> {
        with_site(|site| counters::forget(site, key))
    }
}

#[inline(always)]
fn hit_quickly(site: &Site, key: &[u8], by: i64) -> Option<bool> {
    let by = u64::try_from(by).ok()?;
    counters::hit_quickly(site, key, by)?;
    Some(true)
}

php_functions! {
    const DROP_IN_FUNCTIONS: Untyped;

    #[shortcut(hit_total_quickly)]
    fn lazyRecordHit() -> Result<()> {
        quietly(|site| counters::hit(site, SITE_TOTAL, 1), |_| ())
    }

    fn saveHitsToDb() -> Result<bool> {
        quietly(|site| operate::flush(site, &FEATURES).map(|_report| true), |_| false)
    }
}

#[inline(always)]
fn hit_total_quickly(site: &Site) -> Option<()> {
    counters::hit_quickly(site, SITE_TOTAL, 1)
}

/// The same two functions, as static methods.
fn register_counter() -> Registered {
    let class = ClassBuilder::new("SiteStatCounter")
        .registration(|_class, method_info| leak_method_info(method_info));
    let flags = MethodFlags::Public | MethodFlags::Static;
    Function::add_as_methods(DROP_IN_FUNCTIONS, flags, class).register()
}
