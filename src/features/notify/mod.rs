//! Throttled mail: decide, count and queue in one step. What is held back is counted, and the next mail says so.

use crate::cluster::row::{Row, SUPPRESSED_KEPT};
use crate::cluster::{self, outbox as shared_outbox};
use crate::db::Db;
use crate::declaration::Feature;
use crate::error::{Error, Result};
use crate::features::events::{self, Name};
use crate::features::limits::{self, Log, Mode, Rule, tag};
use crate::outbox::{Mail, queue};
use crate::site::Site;
use crate::store::HasFields;
use crate::store::{Fate, Key, Step};

pub static FEATURE: Feature = Feature {
    is_set_up: |settings| !settings.admin_email.is_empty(),
    sends_mail: true,
    ..Feature::named("notify")
};

const ADMIN_LIMIT: i64 = 2;
const ADMIN_PERIOD: i64 = 86_400;

/// True if the mail was queued.
pub fn notify(
    site: &Site,
    key: &[u8],
    rule: Rule,
    mail: &Mail,
    in_cluster: Option<bool>,
) -> Result<bool> {
    let key = limits::stored_key(key);
    let log = Log {
        kind: limits::kind::NOTIFICATION,
        key: site.store.key(&key),
        rule,
    };
    let throttle = Throttle {
        site,
        key: log.key,
        period: rule.period,
        mail,
    };
    if cluster::applies(site, in_cluster) {
        if site
            .store
            .step(log.key.shard(), |step| {
                limits::remembered(step, &log, site.clock().now_millis().0)
            })?
            .is_some()
        {
            return throttle.suppress(1).map(|()| false);
        }
        let verdict = throttle.in_cluster(|carried| {
            cluster::decide(site, &[], |db| {
                let mut row = Row::lock(db, log.kind, &key, rule.period)?;
                let verdict = limits::decide_in_row(&mut row, rule);
                throttle
                    .settle_in(db, row, carried, verdict.allowed)
                    .map(|()| verdict)
            })
        })?;
        if let Some(verdict) = verdict {
            return Ok(throttle.announce(limits::remember(site, &log, verdict).allowed));
        }
    }
    site.store.step(log.key.shard(), |step| {
        let allowed = log
            .admit(step, site.clock().now_millis().0, Mode::Allow)?
            .allowed;
        throttle.settle(step, allowed)
    })
}

/// `AdminMessageNotify`, on the original's row. Only a mail that is sent is shifted in, so steady traffic
/// cannot silence it.
pub fn admin_message(site: &Site) -> Result<bool> {
    if site.settings.admin_email.is_empty() {
        return Err(Error::Setting(
            "tally.admin_email has no address, so AdminMessageNotify() sent nothing".into(),
        ));
    }
    let name = Name::new(1, b"ADM_MSG")?;
    let mail = Mail::new(
        site,
        &site.settings.admin_email,
        b"New adm msg",
        b"New message to admin!",
    );
    let throttle = Throttle {
        site,
        key: site.store.key(name.key()),
        period: 0,
        mail: &mail,
    };
    if cluster::applies(site, None) {
        if events::fleet::is_known_reached(site, &name) {
            return throttle.suppress(1).map(|()| false);
        }
        let allowed = throttle.in_cluster(|carried| {
            events::fleet::decide(site, &name, |db, now| {
                let counts = Row::lock(db, events::kind::EVENT, name.key(), 0)?;
                let mut event = events::sql::lock_or_insert(db, &name, ADMIN_LIMIT, ADMIN_PERIOD)?;
                let allowed = event.is_reached(now) != Some(true);
                if allowed {
                    event.shift(now);
                    events::sql::update(db, name.uid, &event)?;
                }
                throttle
                    .settle_in(db, counts, carried, allowed)
                    .map(|()| (Some(event), allowed))
            })
        })?;
        if let Some(allowed) = allowed {
            return Ok(throttle.announce(allowed));
        }
    }
    events::with_copy(site, &name, |step, copy| {
        copy.init(step, ADMIN_LIMIT, ADMIN_PERIOD)?;
        let allowed = copy.is_reached() != Some(true) && copy.shift(step)?;
        throttle.settle(step, allowed)
    })
}

/// What follows a decision, whoever made it.
struct Throttle<'a> {
    site: &'a Site,
    key: Key<'a>,
    period: u32,
    mail: &'a Mail,
}

impl Throttle<'_> {
    fn settle(&self, step: &mut Step, allowed: bool) -> Result<bool> {
        if allowed {
            let suppressed = self.take_suppressed(step)?;
            queue::queue(self.site, step, &self.mail.with_suppressed(suppressed))?;
        } else {
            self.add_suppressed(step, 1)?;
        }
        Ok(allowed)
    }

    /// `carried` is what this host suppressed on the strength of a remembered refusal.
    fn settle_in(&self, db: &mut Db, mut row: Row, carried: u64, allowed: bool) -> Result<()> {
        row.suppressed = row.suppressed.saturating_add(carried + u64::from(!allowed));
        if allowed {
            shared_outbox::queue(
                self.site,
                db,
                &self
                    .mail
                    .with_suppressed(std::mem::take(&mut row.suppressed)),
            )?;
        }
        row.save(db)
    }

    /// Hands this host's count to `decide`, and takes it back if the database could not.
    fn in_cluster<T>(&self, decide: impl FnOnce(u64) -> Option<T>) -> Result<Option<T>> {
        let carried = self
            .site
            .store
            .step(self.key.shard(), |step| self.take_suppressed(step))?;
        let decision = decide(carried);
        if decision.is_none() && carried != 0 {
            self.suppress(carried)?;
        }
        Ok(decision)
    }

    fn announce(&self, allowed: bool) -> bool {
        if allowed {
            shared_outbox::announce(self.site);
        }
        allowed
    }

    fn suppress(&self, count: u64) -> Result<()> {
        self.site
            .store
            .step(self.key.shard(), |step| self.add_suppressed(step, count))
    }

    fn add_suppressed(&self, step: &mut Step, count: u64) -> Result<()> {
        let earlier = step
            .find(limits::kind::NOTIFICATION, self.key, tag::SUPPRESSED)?
            .map_or(0, |record| record.word(0));
        let fate = Fate::Lapses(crate::time::UnixTime(
            self.site.now().0 + i64::from(self.period) + SUPPRESSED_KEPT,
        ));
        step.replace(
            limits::kind::NOTIFICATION,
            self.key,
            tag::SUPPRESSED,
            fate,
            &[earlier.saturating_add(count)],
        )
        .map(drop)
    }

    fn take_suppressed(&self, step: &mut Step) -> Result<u64> {
        let Some(record) = step.find(limits::kind::NOTIFICATION, self.key, tag::SUPPRESSED)? else {
            return Ok(0);
        };
        step.remove(record);
        Ok(record.word(0))
    }
}
