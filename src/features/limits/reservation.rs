//! A reservation is an attempt that is counted now, as made at the first moment at which it passes.
//!
//! That moves the key's log or ledger on to that moment, and so the key is [held](super::bans) until then. Whoever comes
//! meanwhile is refused, or reserves a later turn.

use super::bans::Ban;
use super::verdict::Verdict;
use crate::time::{Millis, UnixMillis};

/// The second try passes, unless a log's clock stands still after the wall clock has stepped back. That lasts under
/// 1,000 ms, and each try is at least 1 ms later than the one before.
const MAX_TRIES: usize = 1002;

/// Returns the time that was reserved, or None if that would be over `max_wait` from now, or cannot be known.
///
/// `hold` is the key's last. `attempt_at` holds the key until the time that it is given, and makes the attempt as of then.
pub fn reserve<E>(
    hold: Ban,
    max_wait: Millis,
    now: UnixMillis,
    mut attempt_at: impl FnMut(UnixMillis) -> Result<Verdict, E>,
) -> Result<Option<UnixMillis>, E> {
    let mut turn = hold.next_turn(now);
    for _ in 0..MAX_TRIES {
        if turn.since(now) > max_wait {
            break;
        }
        let verdict = attempt_at(turn)?;
        if verdict.allowed {
            return Ok(Some(turn));
        }
        // The counters that keys share under a flood cannot be moved on for one of them.
        if verdict.degraded {
            break;
        }
        turn = turn + verdict.wait;
    }
    Ok(None)
}
