//! Reminders of pages that have expired.

use super::Bindings;
use crate::error::Result;
use crate::ext::function::answer::AsArray;
use crate::ext::function::php_functions;
use crate::ext::state::{quietly, with_site};
use crate::features::expiry;
use crate::site::Site;

pub const BINDINGS: Bindings = Bindings {
    functions: FUNCTIONS,
    ..Bindings::NONE
};

php_functions! {
    const FUNCTIONS: Typed;

    #[fast_path(repeat_fast)]
    fn tally_expiry_hit(url: &[u8], expiry: &[u8], owner: &[u8], message: &[u8] = b"") -> Result<bool> {
        quietly(|site| expiry::hit(site, url, expiry, owner, message), |_| false)
    }

    fn tally_expiry_run(dry_run: bool = false) -> Result<AsArray> {
        with_site(|site| expiry::run_now(site, dry_run)).map(AsArray)
    }
}

#[inline(always)]
fn repeat_fast(site: &Site, url: &[u8], expiry: &[u8], _: &[u8], _: &[u8]) -> Option<bool> {
    expiry::is_a_repeat(site, url, expiry).then_some(true)
}
