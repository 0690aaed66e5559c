//! Every way in which a call can fail. Each message names the cause and, where there is one, the remedy.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The caller's mistake. PHP sees a `ValueError`.
    #[error("{0}")]
    Argument(String),
    #[error("{0}")]
    Setting(String),
    /// Made by [`Error::full`].
    #[error("the store has no room left for {0}")]
    Full(String),
    #[error("a stopped process holds part of the store; resume or kill it")]
    Stuck,
    #[error(
        "the store is damaged ({0}); Tally salvages what it can, and `tally verify` checks the result"
    )]
    Damaged(&'static str),
    #[error("the store file shrank or could not be written while in use; check the disk")]
    Disturbed,
    #[error(
        "another process is {0} and has not finished; try again, or look for a stopped process"
    )]
    Busy(&'static str),
    #[error(
        "there is no store at {0}; check that tally.dir, tally.site and tally.database match the site's"
    )]
    NoStore(String),
    #[error("{0}")]
    File(String),
    #[error("{message}")]
    Database { failure: Failure, message: String },
    #[error("{0}")]
    Mail(String),
    /// Something that was dealt with, but should be logged.
    #[error("{0}")]
    Notice(String),
    /// Something was not recorded, read or sent. It is logged, and health shows it for a while.
    #[error("{0}")]
    Loss(String),
    #[error("internal error ({0}); please report it")]
    Internal(String),
}

/// What a database error means for the statement that met it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Failure {
    /// The server cannot be used. A commit that was under way may have landed.
    Away,
    /// The transaction lost a race and was undone. Running it again should work.
    Conflict,
    /// Somebody else holds a lock on the table or the row, for longer than the caller waits.
    Locked,
    /// A read took too long, and the server stopped it. Nothing else is wrong.
    Slow,
    /// The request, or the housekeeping run, has used up its wait budget. The server may be healthy.
    OutOfTime,
    /// A unique key already holds this value.
    Duplicate,
    /// A value does not suit its column.
    Content,
    MissingTable,
    /// Anything else that a person has to put right, such as a missing column or privilege.
    Schema,
}

impl Failure {
    /// Whether the failure is transient: the same statement may work later, with nothing fixed.
    pub fn passes(self) -> bool {
        matches!(
            self,
            Self::Away | Self::Conflict | Self::Locked | Self::Slow | Self::OutOfTime
        )
    }

    /// Failures share a code where an application would do the same about them.
    fn code(self) -> Code {
        match self {
            Self::Away => Code::DatabaseAway,
            Self::Conflict | Self::Locked => Code::DatabaseLocked,
            Self::Slow | Self::OutOfTime => Code::DatabaseSlow,
            Self::Duplicate | Self::Content => Code::DatabaseValue,
            Self::MissingTable => Code::DatabaseNoTable,
            Self::Schema => Code::DatabaseSchema,
        }
    }
}

/// Declares `Code`, with the name and the number of each constant.
macro_rules! codes {
    ($($variant:ident: $constant:ident = $number:literal,)*) => {
        /// The code of a `Tally\Exception`. Applications rely on the names and the numbers, so neither ever changes.
        /// docs/api.md says what each means.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Code {
            $($variant = $number,)*
        }

        impl Code {
            /// Each with the name of its class constant.
            pub const CONSTANTS: &[(&str, Self)] = &[$((stringify!($constant), Self::$variant),)*];
        }
    };
}

codes! {
    Setting: SETTING = 1,
    NoStore: NO_STORE = 10,
    StoreFull: STORE_FULL = 11,
    StoreStuck: STORE_STUCK = 12,
    StoreDamaged: STORE_DAMAGED = 13,
    StoreDisturbed: STORE_DISTURBED = 14,
    Busy: BUSY = 20,
    File: FILE = 21,
    Mail: MAIL = 22,
    Notice: NOTICE = 23,
    Loss: LOSS = 24,
    DatabaseAway: DATABASE_AWAY = 30,
    DatabaseLocked: DATABASE_LOCKED = 31,
    DatabaseSlow: DATABASE_SLOW = 32,
    DatabaseValue: DATABASE_VALUE = 33,
    DatabaseNoTable: DATABASE_NO_TABLE = 34,
    DatabaseSchema: DATABASE_SCHEMA = 35,
    Internal: INTERNAL = 99,
}

impl Error {
    /// None for the caller's mistake, which is no `Tally\Exception`.
    pub fn code(&self) -> Option<Code> {
        let code = match self {
            Self::Argument(_) => return None,
            Self::Setting(_) => Code::Setting,
            Self::Full(_) => Code::StoreFull,
            Self::Stuck => Code::StoreStuck,
            Self::Damaged(_) => Code::StoreDamaged,
            Self::Disturbed => Code::StoreDisturbed,
            Self::Busy(_) => Code::Busy,
            Self::NoStore(_) => Code::NoStore,
            Self::File(_) => Code::File,
            Self::Database { failure, .. } => failure.code(),
            Self::Mail(_) => Code::Mail,
            Self::Notice(_) => Code::Notice,
            Self::Loss(_) => Code::Loss,
            Self::Internal(_) => Code::Internal,
        };
        Some(code)
    }

    pub fn file(action: &str, path: &Path, cause: impl Into<std::io::Error>) -> Self {
        Self::File(format!(
            "cannot {action} {}: {}",
            path.display(),
            cause.into()
        ))
    }

    #[cold]
    pub fn full(what: &str, remedy: &str) -> Self {
        Self::Full(format!("{what}; {remedy}"))
    }

    pub fn database(failure: Failure, message: impl Into<String>) -> Self {
        Self::Database {
            failure,
            message: message.into(),
        }
    }

    /// Marks a file error as not being the store's. Otherwise health would count it as a call that the store refused.
    pub fn outside_the_store(self) -> Self {
        match self {
            Self::File(message) => Self::Loss(message),
            other => other,
        }
    }

    pub fn failure(&self) -> Option<Failure> {
        match self {
            Self::Database { failure, .. } => Some(*failure),
            _ => None,
        }
    }
}

/// Turns a panic into an error, for a caller that has to clean up after a failure.
pub fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| Error::Internal(message_of(&*panic)))
}

fn message_of(panic: &(dyn Any + Send)) -> String {
    match panic.downcast_ref::<&str>() {
        Some(literal) => literal.to_string(),
        None => panic.downcast_ref::<String>().cloned().unwrap_or_default(),
    }
}

/// Fails with `Error::Argument(mistake)` unless `holds`.
#[inline(always)]
pub fn require(holds: bool, mistake: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Argument(mistake.to_owned()))
    }
}

/// Makes untrusted bytes safe for a message or a log line: quoted, on one line, and short.
pub fn quoted(bytes: &[u8]) -> String {
    const MAX_SHOWN: usize = 200;
    let shown = &bytes[..bytes.len().min(MAX_SHOWN)];
    let more = if shown.len() < bytes.len() { "…" } else { "" };
    format!("{:?}{more}", String::from_utf8_lossy(shown))
}
