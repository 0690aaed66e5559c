//! The atomic word that shared memory is made of. Under the model checker, a mock takes its place.

#[cfg(feature = "model-check")]
pub use super::model_check::{AtomicU64, pause};
#[cfg(not(feature = "model-check"))]
pub use std::sync::atomic::AtomicU64;

/// Lets the processor know that this thread waits for another.
#[cfg(not(feature = "model-check"))]
pub fn pause(times: u32) {
    for _ in 0..times {
        std::hint::spin_loop();
    }
}
