//! Runs one connection's exchanges on the calling thread, each until a deadline.

use crate::sys::clock::Deadline;
use std::io;
use tokio::runtime::{Builder, Runtime};

/// It starts no thread, provided that it is given addresses and bytes in place of names and paths.
pub struct Driver {
    tokio: Runtime,
}

impl Driver {
    pub fn new() -> io::Result<Self> {
        let tokio = Builder::new_current_thread()
            .enable_io()
            .enable_time()
            .build()?;
        Ok(Self { tokio })
    }

    /// Fails if the deadline comes first. The connection is then in the middle of an exchange, and must be dropped.
    pub fn run<T>(&self, deadline: Deadline, exchange: impl Future<Output = T>) -> io::Result<T> {
        let bounded = async { tokio::time::timeout(deadline.left(), exchange).await };
        self.tokio.block_on(bounded).map_err(|_| super::timed_out())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[test]
    fn an_exchange_ends_with_its_answer_or_at_the_deadline() {
        let driver = Driver::new().unwrap();
        let deadline = Deadline::after(Duration::from_millis(20));
        assert_eq!(driver.run(deadline, async { 7 }).unwrap(), 7);
        let error = driver
            .run(deadline, std::future::pending::<()>())
            .unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::TimedOut);
        assert!(deadline.passed());
    }
}
