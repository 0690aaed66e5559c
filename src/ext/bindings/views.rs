//! Page views, visitors and referrers.

use super::Bindings;
use crate::error::Result;
use crate::ext::function::answer::MadeArray;
use crate::ext::function::php_functions;
use crate::ext::php::arrays;
use crate::ext::php::server::Server;
use crate::ext::state::quietly;
use crate::features::counters::{Days, Search};
use crate::features::views;
use crate::request::Variables;
use crate::site::Site;
use ext_php_rs::types::ZendHashTable;

pub const BINDINGS: Bindings = Bindings {
    functions: FUNCTIONS,
    ..Bindings::NONE
};

php_functions! {
    const FUNCTIONS: Typed;

    fn tally_view(key: Option<&[u8]> = None, server: Option<&ZendHashTable> = None) -> Result<bool> {
        // SAFETY: no PHP runs while the view is counted, and that keeps none of the texts.
        let server = unsafe { Server::new(server) };
        quietly(|site| views::view(site, key, &server), |_| false)
    }

    fn tally_page(path: Option<&[u8]> = None) -> Result<String> {
        // SAFETY: no PHP runs before the key has been copied.
        let own = || unsafe { Server::new(None) }.get(c"REQUEST_URI");
        let key = views::page_key(path.or_else(own).unwrap_or_default())?;
        Ok(String::from_utf8_lossy(&key).into())
    }

    #[fast_path(visitors_if_fresh)]
    fn tally_visitors(key: &[u8] = b"", from: Option<&[u8]> = None, to: Option<&[u8]> = None) -> Result<i64> {
        let days = Days::parse(from, to)?;
        quietly(|site| Ok(views::visitors_of_many(site, &[key], days)?[0]), |_| 0)
    }

    fn tally_referrers(n: i64 = 10, from: Option<&[u8]> = None, to: Option<&[u8]> = None) -> Result<MadeArray> {
        let days = Days::parse(from, to)?;
        let leaders = quietly(|site| views::top_referrers(site, n, days, Search::default()), |_| Vec::new())?;
        let pairs = leaders.iter().map(|leader| (&leader.key[..], leader.hits));
        Ok(MadeArray(arrays::pairs(["host", "hits"], pairs)))
    }

    fn tally_is_bot(user_agent: &[u8]) -> Result<bool> {
        Ok(views::is_bot(user_agent))
    }
}

#[inline(always)]
fn visitors_if_fresh(
    site: &Site,
    key: &[u8],
    from: Option<&[u8]>,
    to: Option<&[u8]>,
) -> Option<i64> {
    views::visitors_if_fresh(site, key, Days::parse(from, to).ok()?)
}
