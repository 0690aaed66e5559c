//! The class `Tally\Verdict`.

use crate::data::Data;
use crate::error::Result;
use crate::ext::bindings::Registered;
use crate::ext::function::answer::{Answer, AsArray};
use crate::ext::function::{php_functions, register_final_class};
use crate::features::limits::Verdict;
use ext_php_rs::flags::{DataType, MethodFlags};
use ext_php_rs::types::Zval;
use ext_php_rs::zend::ClassEntry;

const CLASS: &str = "Tally\\Verdict";

/// `c/verdict.c` has the same struct.
#[repr(C)]
struct Properties {
    allowed: bool,
    limit: i64,
    remaining: i64,
    retry_after: i64,
    degraded: bool,
    reset_after: i64,
}

unsafe extern "C" {
    safe fn tally_declare_verdict_properties(class: &mut ClassEntry);
    safe fn tally_new_verdict(result: &mut Zval, properties: &Properties);
    /// Reads `$this`, so it is only for a method of the class.
    fn tally_this_verdict() -> Properties;
}

impl Answer for Properties {
    const TYPE: DataType = DataType::object(CLASS);

    fn give(self, result: &mut Zval) {
        tally_new_verdict(result, &self);
    }
}

impl Answer for Verdict {
    const TYPE: DataType = Properties::TYPE;

    fn give(self, result: &mut Zval) {
        let properties = Properties {
            allowed: self.allowed,
            limit: self.limit,
            remaining: self.remaining,
            retry_after: self.retry_after(),
            degraded: self.degraded,
            reset_after: self.reset_after(),
        };
        properties.give(result);
    }
}

php_functions! {
    const CONSTRUCTOR: Untyped;

    /// It is private, since a second call could change a verdict.
    fn __construct() -> Result<()> {
        Ok(())
    }
}

php_functions! {
    const STATIC_METHODS: Typed;

    fn make(
        allowed: bool,
        limit: i64,
        remaining: i64,
        retry_after: i64 = 0,
        reset_after: i64 = 0,
        degraded: bool = false,
    ) -> Result<Properties> {
        Ok(Properties { allowed, limit, remaining, retry_after, degraded, reset_after })
    }
}

php_functions! {
    const METHODS: Typed;

    fn headers() -> Result<AsArray> {
        // SAFETY: PHP is calling a method of the class.
        let verdict = unsafe { tally_this_verdict() };
        // On a refusal, the draft has the two name the same moment.
        let reset = if verdict.allowed { verdict.reset_after } else { verdict.retry_after };
        let mut headers = vec![
            ("RateLimit-Limit", verdict.limit.to_string()),
            ("RateLimit-Remaining", verdict.remaining.to_string()),
            ("RateLimit-Reset", reset.to_string()),
        ];
        if !verdict.allowed {
            headers.push(("Retry-After", verdict.retry_after.to_string()));
        }
        Ok(AsArray(Data::map(headers)))
    }
}

pub fn register() -> Registered {
    let methods = [
        (CONSTRUCTOR, MethodFlags::Private),
        (STATIC_METHODS, MethodFlags::Public | MethodFlags::Static),
        (METHODS, MethodFlags::Public),
    ];
    register_final_class(CLASS, tally_declare_verdict_properties, &methods)
}
