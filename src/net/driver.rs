//! Runs one connection's exchanges on the calling thread, each until a deadline.

use crate::sys::clock::Deadline;
use std::io;
use tokio::runtime::{Builder, Runtime};

/// It starts no thread, provided that it is given addresses and bytes in place of names and paths.
pub struct Driver(Runtime);

impl Driver {
    pub fn new() -> io::Result<Self> {
        let runtime = Builder::new_current_thread()
            .enable_io()
            .enable_time()
            .build()?;
        Ok(Self(runtime))
    }

    /// Fails if the deadline comes first. The connection is then in the middle of an exchange, and must be dropped.
    pub fn run<T>(&self, deadline: Deadline, exchange: impl Future<Output = T>) -> io::Result<T> {
        let bounded = async { tokio::time::timeout(deadline.left(), exchange).await };
        self.0.block_on(bounded).map_err(|_| super::timed_out())
    }
}
