//! Web workers leave their settings in the store, so that `tally check` can compare them with the command line's.

use crate::day::DAY;
use crate::error::Result;
use crate::site::Site;
use crate::store::{Fate, Kind, Slot};

const KEY: &[u8] = b"\0web settings";

/// The store's own place is left out: whoever reads this has found it.
fn current(site: &Site, time_zone: &str) -> Vec<(String, String)> {
    let mut settings = site.settings.shown();
    settings
        .retain(|(name, _)| !["tally.config", "tally.dir", "tally.site"].contains(&name.as_str()));
    settings.push(("date.timezone".into(), time_zone.into()));
    settings
}

pub fn publish(site: &Site, time_zone: &str) -> Result<()> {
    let bytes = postcard::to_stdvec(&current(site, time_zone)).unwrap_or_default();
    let (key, fingerprint) = (site.store.key(KEY), site.store.fingerprint(&bytes) as i64);
    if site.store.swap(Slot::WebSettings, fingerprint) == fingerprint {
        return Ok(());
    }
    site.store.step(key.shard(), |step| {
        step.remove_all(Kind::Cache, key)?;
        step.insert_blob(
            Kind::Cache,
            key,
            Fate::Lapses(site.now() + 36_500 * DAY),
            &bytes,
        )
    })
}

/// One line for each setting that differs. None if no web request has used the store.
pub(super) fn differences(site: &Site, time_zone: &str) -> Result<Option<Vec<String>>> {
    let key = site.store.key(KEY);
    let bytes = site
        .store
        .step(key.shard(), |step| step.blob(Kind::Cache, key))?;
    let Some(web) =
        bytes.and_then(|bytes| postcard::from_bytes::<Vec<(String, String)>>(&bytes).ok())
    else {
        return Ok(None);
    };
    let differ = |(name, here): (String, String)| {
        let there = &web.iter().find(|setting| setting.0 == name)?.1;
        let is_same_switch =
            crate::settings::switch(there).is_ok_and(|on| crate::settings::switch(&here) == Ok(on));
        (*there != here && !is_same_switch)
            .then(|| format!("{name} is {there:?} for web requests and {here:?} here"))
    };
    Ok(Some(
        current(site, time_zone)
            .into_iter()
            .filter_map(differ)
            .collect(),
    ))
}
