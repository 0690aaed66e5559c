//! Named places at which a test can kill or stop the process. They exist only with the `crash-points` feature.

/// With `TALLY_CRASH=NAME:N` the process gets SIGKILL the Nth time it comes here; with `NAME:N:stop`, SIGSTOP.
/// With `NAME:N:panic` it panics there.
#[macro_export]
macro_rules! crash_point {
    ($name:literal) => {
        #[cfg(feature = "crash-points")]
        $crate::sys::crash::reach($name);
    };
}

/// The parts of `TALLY_CRASH`.
#[cfg(feature = "crash-points")]
struct Plan {
    place: String,
    /// Counted from 1.
    visit: u64,
    action: String,
}

#[cfg(feature = "crash-points")]
impl Plan {
    fn from_environment() -> Self {
        let text = std::env::var("TALLY_CRASH").unwrap_or_default();
        let mut parts = text.split(':');
        let place = parts.next().unwrap_or_default();
        let visit = parts.next().unwrap_or_default();
        let action = parts.next().unwrap_or_default();
        Self {
            place: place.into(),
            visit: visit.parse().unwrap_or(1),
            action: action.into(),
        }
    }
}

#[cfg(feature = "crash-points")]
pub fn reach(name: &str) {
    use rustix::process::{Signal, getpid, kill_process};
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    static PLAN: LazyLock<Plan> = LazyLock::new(Plan::from_environment);
    static VISITS: AtomicU64 = AtomicU64::new(0);

    if PLAN.place != name {
        return;
    }
    let visit = VISITS.fetch_add(1, Relaxed) + 1;
    if visit != PLAN.visit {
        return;
    }
    let signal = match PLAN.action.as_str() {
        "panic" => panic!("planned panic at {name}"),
        "stop" => Signal::STOP,
        _ => Signal::KILL,
    };
    let _ = kill_process(getpid(), signal);
}

/// With `TALLY_SYNCED=PATH`, copies the store there at each sync, as a power cut could leave it.
#[cfg(feature = "crash-points")]
pub fn copy_at_sync(store: &std::path::Path) {
    if let Some(copy) = std::env::var_os("TALLY_SYNCED") {
        std::fs::copy(store, copy).expect("TALLY_SYNCED is writable");
    }
}
