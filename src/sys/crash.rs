//! Named places at which a test can kill or stop the process. They exist only with the `crash-points` feature.

/// With `TALLY_CRASH=NAME:N` the process gets SIGKILL the Nth time it comes here; with `NAME:N:stop`, SIGSTOP.
#[macro_export]
macro_rules! crash_point {
    ($name:literal) => {
        #[cfg(feature = "crash-points")]
        $crate::sys::crash::reach($name);
    };
}

#[cfg(feature = "crash-points")]
pub fn reach(name: &str) {
    use rustix::process::{Signal, getpid, kill_process};
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    static PLAN: LazyLock<Vec<String>> = LazyLock::new(|| {
        std::env::var("TALLY_CRASH")
            .unwrap_or_default()
            .split(':')
            .map(String::from)
            .collect()
    });
    static VISITS: AtomicU64 = AtomicU64::new(0);

    if PLAN[0] != name
        || VISITS.fetch_add(1, Relaxed) + 1 != PLAN.get(1).and_then(|n| n.parse().ok()).unwrap_or(1)
    {
        return;
    }
    let _ = match PLAN.get(2).map(String::as_str) {
        Some("panic") => panic!("planned panic at {name}"),
        Some("stop") => kill_process(getpid(), Signal::STOP),
        _ => kill_process(getpid(), Signal::KILL),
    };
}

/// With `TALLY_SYNCED=PATH`, keeps there what a power cut could no longer take away.
#[cfg(feature = "crash-points")]
pub fn copy_at_sync(store: &std::path::Path) {
    if let Some(copy) = std::env::var_os("TALLY_SYNCED") {
        std::fs::copy(store, copy).expect("TALLY_SYNCED is writable");
    }
}
