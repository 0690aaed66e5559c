//! The shared values that this host has seen last. A swap starts from one, which saves a round trip if it is still there.
//!
//! They are only guesses, so a key simply takes the place of another that has the same hash.

use super::value::{Address, GRACE};
use crate::site::Site;
use crate::store::{Kind, KindInfo, Lifetime, Priority};
use crate::sys::clock::precise_now;
use crate::time::UnixMillis;
use serde::{Deserialize, Serialize};

const KIND: Kind = Kind::numbered(23);
pub const KINDS: &[KindInfo] = &[KindInfo::new(
    KIND,
    "copies of shared limits",
    "let them expire, in a minute",
)
.with_priority(Priority::Dispensable)];

const MAX_VALUE_BYTES: usize = 1500;
/// There is one place for so many bytes of `tally.max_size`, so the copies never take more than a tenth of it.
const STORE_BYTES_A_PLACE: u64 = 20 << 10;

#[derive(Serialize, Deserialize)]
pub struct Seen {
    address: Address,
    /// By this host's clock.
    pub at: UnixMillis,
    #[serde(with = "serde_bytes")]
    pub value: Option<Vec<u8>>,
}

pub fn find(site: &Site, address: Address) -> Option<Seen> {
    let place = place_of(site, address);
    let key = site.store.key(&place);
    let bytes = site.store.step(key.shard(), |step| step.blob(KIND, key));
    let seen: Seen = postcard::from_bytes(&bytes.ok()??).ok()?;
    let may_have_expired = precise_now().since(seen.at) >= GRACE.millis();
    (seen.address == address && !may_have_expired).then_some(seen)
}

pub fn keep(site: &Site, address: Address, value: Option<&[u8]>) {
    if value.is_some_and(|value| value.len() > MAX_VALUE_BYTES) {
        return;
    }
    let seen = Seen {
        address,
        at: precise_now(),
        value: value.map(Vec::from),
    };
    let bytes = postcard::to_stdvec(&seen).unwrap_or_default();
    let place = place_of(site, address);
    let key = site.store.key(&place);
    let lifetime = Lifetime::Expires(site.now() + GRACE);
    // A store that cannot take it costs the next swap a round trip.
    let _ = site.store.step(key.shard(), |step| {
        step.remove_all(KIND, key)?;
        step.insert_blob(KIND, key, lifetime, &bytes)
    });
}

fn place_of(site: &Site, address: Address) -> [u8; 8] {
    let hash = site.store.fingerprint(&address.name) ^ address.period.0 as u64;
    (hash % (site.settings.max_size / STORE_BYTES_A_PLACE)).to_le_bytes()
}
