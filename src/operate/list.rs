//! The list of features, and what the core declares for itself.

use super::{operations, slot};
use crate::declaration::{Feature, Features};
use crate::error::Result;
use crate::store::JobLock;
use crate::{cache, cluster, flush, outbox, site, store, trusted_time};
use std::sync::LazyLock;

/// The one list of features, by the names of their folders and of their files of bindings. Their deltas are flushed
/// in this order. It hands the names to another macro.
#[macro_export]
macro_rules! with_each_feature {
    ($then:ident) => {
        $then![counters, limits, notify, events, members, expiry, views,]
    };
}

macro_rules! declarations {
    ($($feature:ident,)*) => { [$(&crate::features::$feature::FEATURE),*] };
}

/// Tally's own.
pub static FEATURES: LazyLock<Features> =
    LazyLock::new(|| features_and(&[]).expect("the features do not clash"));

/// Tally's own features, and some more.
pub fn features_and(more: &[&'static Feature]) -> Result<Features> {
    let mut list: Vec<&Feature> = CORE.iter().collect();
    list.extend(with_each_feature!(declarations));
    list.extend(more);
    Features::new(list)
}

/// The core declares what it uses as a feature does, so that no feature can take the same.
static CORE: [Feature; 8] = [
    Feature {
        slots: store::slot::NUMBERS,
        job_locks: &[JobLock::OPEN],
        operations: operations::STORE,
        ..Feature::named("store")
    },
    Feature {
        kinds: site::kind::ALL,
        slots: site::slot::NUMBERS,
        ..Feature::named("site")
    },
    Feature {
        slots: trusted_time::slot::NUMBERS,
        ..Feature::named("trusted time")
    },
    Feature {
        slots: flush::slot::NUMBERS,
        job_locks: &[flush::slot::FLUSHING],
        operations: operations::REJECTED,
        ..Feature::named("flush")
    },
    Feature {
        kinds: cache::kind::ALL,
        slots: cache::slot::NUMBERS,
        job_locks: &[cache::slot::REFRESHING_A_SLOW_LIST, cache::slot::SCANNING],
        ..Feature::named("cache")
    },
    Feature {
        kinds: outbox::kind::ALL,
        slots: outbox::slot::NUMBERS,
        job_locks: &[outbox::slot::DELIVERING],
        operations: operations::OUTBOX,
        ..Feature::named("outbox")
    },
    Feature {
        kinds: cluster::KINDS,
        slots: cluster::slot::NUMBERS,
        job_locks: &[cluster::slot::FETCHING, cluster::slot::CARRYING],
        health_of_store: cluster::valkey::last_known,
        task: Some(cluster::hosts::TASK),
        after_flush: cluster::hosts::beat_after_a_flush,
        more_tables: cluster::tables,
        // Its tables are looked at whenever a cluster is in use, as every feature's are.
        is_set_up: |_| false,
        ..Feature::named("cluster")
    },
    Feature {
        slots: slot::NUMBERS,
        operations: operations::RUNNING,
        ..Feature::named("operate")
    },
];
