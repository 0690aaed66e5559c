//! Rate limits, and the class `Tally\Verdict`.

use super::{Bindings, Registered};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::ext::function::answer::{Answer, AsArray};
use crate::ext::function::{Function, leak_method_info, php_functions};
use crate::ext::php::server;
use crate::ext::state::{quietly, with_worker};
use crate::features::limits::{self, Bucket, Client, Mode, Rule, Verdict};
use crate::site::Site;
use ext_php_rs::builders::ClassBuilder;
use ext_php_rs::flags::{ClassFlags, DataType, MethodFlags};
use ext_php_rs::types::{ZendHashTable, Zval};
use ext_php_rs::zend::ClassEntry;
use std::ffi::CStr;

pub const BINDINGS: Bindings = Bindings {
    functions: FUNCTIONS,
    register_classes: register_verdict,
    ..Bindings::NONE
};

php_functions! {
    const FUNCTIONS: Typed;

    #[shortcut(allow_quickly)]
    fn tally_allow(key: &[u8], limit: i64, period: i64, cost: i64 = 1, cluster: Option<bool> = None) -> Result<bool> {
        let verdict = attempt(key, limit, period, cost, cluster, Mode::Allow)?;
        Ok(verdict.allowed)
    }

    #[shortcut(limit_quickly)]
    fn tally_limit(
        key: &[u8],
        limit: i64,
        period: i64,
        cost: i64 = 1,
        cluster: Option<bool> = None,
    ) -> Result<Verdict> {
        attempt(key, limit, period, cost, cluster, Mode::Verdict)
    }

    fn tally_bucket(key: &[u8], burst: i64, per_second: f64, cost: i64 = 1) -> Result<Verdict> {
        let bucket = Bucket::new(burst, per_second, cost)?;
        quietly(|site| bucket.attempt(site, key), |error| without_store(burst, cost, error))
    }

    fn tally_limit_reset(key: &[u8], cluster: Option<bool> = None) -> Result<()> {
        quietly(|site| limits::reset(site, key, cluster), |_| ())
    }

    fn tally_client(server: Option<&ZendHashTable> = None) -> Result<String> {
        // SAFETY: no PHP runs while the client is worked out, and that keeps none of the texts.
        let variable = |name: &CStr| unsafe { server::variable(server, name) };
        let client = with_worker(|worker| Client::of(&worker.settings.proxies, variable));
        Ok(client.map(|client| client.to_string()).unwrap_or_default())
    }
}

fn attempt(
    key: &[u8],
    limit: i64,
    period: i64,
    cost: i64,
    cluster: Option<bool>,
    mode: Mode,
) -> Result<Verdict> {
    let rule = Rule::new(limit, period, cost)?;
    quietly(
        |site| limits::attempt(site, key, rule, mode, cluster),
        |error| without_store(limit, cost, error),
    )
}

#[cold]
fn without_store(limit: i64, cost: i64, error: &Error) -> Verdict {
    let fail_open = with_worker(|worker| worker.settings.fail_open);
    Verdict::without_store(limit, cost, error, fail_open)
}

#[inline(always)]
fn allow_quickly(
    site: &Site,
    key: &[u8],
    limit: i64,
    period: i64,
    cost: i64,
    cluster: Option<bool>,
) -> Option<bool> {
    let rule = Rule::checked(limit, period, cost).ok()?;
    let answer = |verdict: Verdict| verdict.allowed;
    limits::attempt_quickly(site, key, rule, Mode::Allow, cluster, answer)
}

#[inline(always)]
fn limit_quickly(
    site: &Site,
    key: &[u8],
    limit: i64,
    period: i64,
    cost: i64,
    cluster: Option<bool>,
) -> Option<Verdict> {
    let rule = Rule::checked(limit, period, cost).ok()?;
    limits::attempt_quickly(site, key, rule, Mode::Verdict, cluster, |verdict| verdict)
}

const VERDICT_CLASS: &str = "Tally\\Verdict";

/// What `headers()` needs of a `Tally\Verdict`. `c/verdict.c` has the same struct.
#[repr(C)]
struct Figures {
    allowed: bool,
    limit: i64,
    remaining: i64,
    retry_after: i64,
}

unsafe extern "C" {
    safe fn tally_declare_verdict_properties(class: &'static mut ClassEntry);
    safe fn tally_new_verdict(
        result: &mut Zval,
        allowed: bool,
        limit: i64,
        remaining: i64,
        retry_after: i64,
        degraded: bool,
    );
    /// Reads `$this`, so it is only for a method of the class.
    fn tally_this_verdict() -> Figures;
}

impl Answer for Verdict {
    const TYPE: DataType = DataType::object(VERDICT_CLASS);

    fn give(self, result: &mut Zval) {
        tally_new_verdict(
            result,
            self.allowed,
            self.limit,
            self.remaining,
            self.retry_after(),
            self.degraded,
        );
    }
}

php_functions! {
    const VERDICT_CONSTRUCTOR: Untyped;

    /// It is private, so that only Tally makes verdicts.
    fn __construct() -> Result<()> {
        Ok(())
    }
}

php_functions! {
    const VERDICT_METHODS: Typed;

    fn headers() -> Result<AsArray> {
        // SAFETY: PHP is calling a method of the class.
        let verdict = unsafe { tally_this_verdict() };
        let mut headers = vec![
            ("RateLimit-Limit", verdict.limit.to_string()),
            ("RateLimit-Remaining", verdict.remaining.to_string()),
        ];
        if !verdict.allowed {
            headers.push(("RateLimit-Reset", verdict.retry_after.to_string()));
            headers.push(("Retry-After", verdict.retry_after.to_string()));
        }
        Ok(AsArray(Data::map(headers)))
    }
}

fn register_verdict() -> Registered {
    let mut class = ClassBuilder::new(VERDICT_CLASS)
        .flags(ClassFlags::Final | ClassFlags::NoDynamicProperties)
        .registration(|class, method_info| {
            leak_method_info(method_info);
            tally_declare_verdict_properties(class);
        });
    class = Function::add_as_methods(VERDICT_CONSTRUCTOR, MethodFlags::Private, class);
    class = Function::add_as_methods(VERDICT_METHODS, MethodFlags::Public, class);
    class.register()
}
