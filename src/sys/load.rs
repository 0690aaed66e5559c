//! How busy the machine is.

/// The one-minute load average for each core that this process may use, given its affinity and cgroup quota.
pub fn per_core() -> f64 {
    let mut load = 0.0;
    // SAFETY: room for the one value asked for.
    unsafe { libc::getloadavg(&mut load, 1) };
    load / std::thread::available_parallelism().map_or(1, usize::from) as f64
}
