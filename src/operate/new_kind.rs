//! Lets tests in PHP use a kind of format 2. It exists only in the build with crash points.

use crate::declaration::Feature;
use crate::error::Result;
use crate::operation;
use crate::site::Site;
use crate::store::{Field, Fields, HasFields, Kind, KindInfo, Lifetime};

const TEST_COUNTS: Kind = Kind::numbered(44);
const COUNT: Field<u64> = Field::at(0);

pub static FEATURE: Feature = Feature {
    kinds: &[KindInfo::new(TEST_COUNTS, "test counts", "end the test")],
    operations: &[operation!("count_in_a_new_kind", count(key))],
    ..Feature::named("new kind")
};

/// Adds one to the key's count, and returns that.
fn count(site: &Site, key: Vec<u8>) -> Result<u64> {
    let key = site.store.key(&key);
    site.store.step(key.shard(), |step| {
        let earlier = step.find(TEST_COUNTS, key, 0)?;
        let count = earlier.map_or(0, |record| record.get(COUNT)) + 1;
        step.replace(
            TEST_COUNTS,
            key,
            0,
            Lifetime::Kept,
            &Fields::<1>::ZEROES.with(COUNT, count),
        )?;
        Ok(count)
    })
}
