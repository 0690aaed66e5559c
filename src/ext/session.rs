//! The session functions. The current session is read from `$_SESSION`, so it works with any save handler.

use super::call::{Call, Outcome, bytes_of, int_of};
use super::{glue, session_array, state};
use crate::error::{Error, Result};
use crate::features::members::session::{Figures, Move, RECEIPT_KEY, SessionFiles, path};
use crate::site::Site;
use std::sync::{Mutex, PoisonError};

const SESSION_ACTIVE: i64 = 2;

/// A move out of the current session, whose mark stays until PHP has written that session.
struct Pending {
    id: Vec<u8>,
    files: Option<(SessionFiles, u64)>,
    moved: Move,
}

static PENDING: Mutex<Vec<Pending>> = Mutex::new(Vec::new());

fn pending() -> std::sync::MutexGuard<'static, Vec<Pending>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

fn files() -> Result<SessionFiles> {
    let (handler, mut path) = (
        glue::setting("session.save_handler"),
        glue::setting("session.save_path"),
    );
    // An application's handler may extend PHP's own, and then its sessions are files too.
    if handler != "files" && !(handler == "user" && path.contains('/') && !path.contains("://")) {
        return Err(Error::Setting(format!(
            "stored sessions can be read only from files, and session.save_handler is {handler:?}"
        )));
    }
    if path.is_empty() {
        path = glue::call(c"sys_get_temp_dir")
            .and_then(|folder| folder.string())
            .unwrap_or_else(|| "/tmp".into());
    }
    SessionFiles::new(&path)
}

fn active_id() -> Option<Vec<u8>> {
    glue::call(c"session_status").filter(|status| int_of(status) == Some(SESSION_ACTIVE))?;
    bytes_of(&glue::call(c"session_id")?).map(<[u8]>::to_vec)
}

pub fn flush(call: &Call) -> Outcome<i64> {
    let (wanted, active, files) = (call.string_or_null(0)?, active_id(), files());
    let work = |site: &Site| match (wanted, &active) {
        (Some(id), _) if Some(id) != active.as_deref() => {
            let moved = SessionFiles::check_id(id).and(files)?.flush(site, id);
            moved.map_err(Error::outside_the_store)
        }
        (_, Some(id)) => flush_current(site, id, files.ok()),
        _ if matches!(
            Figures::read(&session_array::entries(), &site.settings.members),
            Ok(None)
        ) =>
        {
            Ok(0)
        }
        _ => Err(Error::Loss(
            "tally_session_flush() needs an open session; call it before the session is closed"
                .into(),
        )),
    };
    Ok(state::quietly(work, |_| 0)? as i64)
}

fn flush_current(site: &Site, id: &[u8], files: Option<SessionFiles>) -> Result<u64> {
    let names = &site.settings.members;
    let session = session_array::entries();
    let unusable = |why| Error::Loss(format!("the current session was not flushed: {why}"));
    let Some(figures) = Figures::read(&session, names).map_err(unusable)? else {
        return Ok(0);
    };
    let hits = path::find(&session, &names.session_keys[2]).map_err(unusable)?;
    let mut pending = pending();
    let unsaved = pending
        .iter()
        .rfind(|earlier| earlier.id == id)
        .map(|earlier| &earlier.moved);
    let files = files
        .map(|files| (files.identity(id), files))
        .map(|(identity, files)| (files, identity));
    let moved = Move::begin(
        site,
        id,
        files.as_ref().map_or(0, |files| files.1),
        &figures,
        site.now().0,
        unsaved,
    )?;
    match hits {
        Some(hits) => session_array::set(&hits.keys, 0),
        None if names.session_keys[2].contains('/') => {}
        None => session_array::set(&[&names.session_keys[2]], 0),
    }
    session_array::set(&[RECEIPT_KEY], moved.receipt);
    let count = moved.hits;
    pending.push(Pending {
        id: id.into(),
        files,
        moved,
    });
    Ok(count)
}

/// Removes the marks of sessions that have been written or destroyed.
#[inline]
pub fn finish_moves() -> Result<()> {
    let moves = std::mem::take(&mut *pending());
    moves.iter().try_for_each(|Pending { id, files, moved }| {
        state::with_site(|site| match files {
            Some((files, identity)) if files.missed(site, id, *identity, moved) => Ok(()),
            _ => moved.finish(site),
        })
    })
}

/// For a worker whose request never ends.
pub fn finish_moves_if_closed() -> Result<()> {
    if pending().is_empty() || active_id().is_some() {
        Ok(())
    } else {
        finish_moves()
    }
}

pub fn collect(call: &Call) -> Outcome<i64> {
    let max_idle = call.int_or_null(0)?;
    crate::error::require(max_idle.unwrap_or(0) >= 0, "$maxIdle must be 0 or more")?;
    let unclear = || {
        Error::Setting("session.gc_maxlifetime is no plain number of seconds; pass $maxIdle".into())
    };
    let max_idle = max_idle
        .or_else(|| glue::setting("session.gc_maxlifetime").trim().parse().ok())
        .ok_or_else(unclear);
    let files = files();
    let work = |site: &Site| {
        let harvest = files?
            .collect(site, max_idle?)
            .map_err(Error::outside_the_store)?;
        // PHP's default folder is the system's, where other files are no news.
        let others = harvest
            .about_other_files()
            .filter(|_| !harvest.has_met_a_session);
        for message in harvest.messages.into_iter().chain(others) {
            site.fault(&Error::Loss(message));
        }
        Ok(harvest.removed)
    };
    Ok(state::quietly(work, |_| 0)? as i64)
}
