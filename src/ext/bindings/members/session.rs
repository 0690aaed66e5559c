//! Moves members' statistics out of sessions. The current session is read from `$_SESSION`, so it works with any save
//! handler. Any other is read from its file. `features::members::session` has the protocol.

use super::session_array;
use crate::error::{Error, Result, require};
use crate::ext::php::value::{bytes_of, int_of};
use crate::ext::php::{self, ini};
use crate::ext::state::{pending_moves, quietly, with_site};
use crate::features::members::session::{
    Collection, FileIdentity, Move, Pending, RECEIPT_KEY, SessionFiles, Source, Statistics, path,
};
use crate::site::Site;
use crate::time::Seconds;
use std::rc::Rc;

/// PHP's `PHP_SESSION_ACTIVE`.
const SESSION_ACTIVE: i64 = 2;

fn files() -> Result<SessionFiles> {
    let handler = ini::setting("session.save_handler");
    let mut path = ini::setting("session.save_path");
    // An application's handler may extend PHP's own, and then its sessions are files too.
    let extends_files = handler == "user" && path.contains('/') && !path.contains("://");
    if handler != "files" && !extends_files {
        return Err(Error::Setting(format!(
            "stored sessions can be read only from files, and session.save_handler is {handler:?}"
        )));
    }
    if path.is_empty() {
        let folder = php::call("sys_get_temp_dir").and_then(|folder| folder.string());
        path = folder.unwrap_or_else(|| "/tmp".into());
    }
    SessionFiles::new(&path)
}

/// The session extension is reached by its functions' names, since it may be absent.
fn active_id() -> Option<Vec<u8>> {
    let status = php::call("session_status")?;
    if int_of(&status) != Some(SESSION_ACTIVE) {
        return None;
    }
    let id = php::call("session_id")?;
    bytes_of(&id).map(<[u8]>::to_vec)
}

/// Returns the hits that were moved. None stands for the current session.
pub fn flush(wanted: Option<&[u8]>) -> Result<u64> {
    // These may run the application's code, so they come before the site is borrowed.
    let active = active_id();
    let files = files();
    let work = |site: &Site| match (wanted, active.as_deref()) {
        (Some(id), active) if active != Some(id) => flush_stored(site, id, files),
        (_, Some(id)) => flush_current(site, id, files.ok()),
        (_, None) => flush_closed(site),
    };
    quietly(work, |_| 0)
}

fn flush_stored(site: &Site, id: &[u8], files: Result<SessionFiles>) -> Result<u64> {
    SessionFiles::check_id(id)?;
    files?.flush(site, id).map_err(Error::outside_the_store)
}

/// With no open session nothing can be moved. That is a fault only if `$_SESSION` has a member.
fn flush_closed(site: &Site) -> Result<u64> {
    match Statistics::read(&session_array::entries(), &site.settings.members) {
        Ok(None) => Ok(0),
        _ => Err(Error::Loss(
            "tally_session_flush() needs an open session; call it before the session is closed"
                .into(),
        )),
    }
}

fn flush_current(site: &Site, id: &[u8], files: Option<SessionFiles>) -> Result<u64> {
    let names = &site.settings.members;
    let hits_key = &names.session_keys.hits;
    let session = session_array::entries();
    let unusable = |why| Error::Loss(format!("the current session was not flushed: {why}"));
    let Some(statistics) = Statistics::read(&session, names).map_err(unusable)? else {
        return Ok(0);
    };
    let hits_in_session = path::find(&session, hits_key).map_err(unusable)?;

    let file_identity = files
        .as_ref()
        .map_or(FileIdentity::NONE, |files| files.identity(id));
    let earlier = latest_pending(id);
    let unsaved = earlier.as_ref().map(|earlier| &earlier.moved);
    let source = Source {
        id,
        file: file_identity,
        statistics: &statistics,
        last_used: site.now(),
    };
    let moved = Move::begin(site, &source, unsaved)?;

    match hits_in_session {
        Some(found) => session_array::set(&found.keys, 0),
        // The arrays on a path are the application's to create.
        None if hits_key.contains('/') => {}
        None => session_array::set(&[hits_key], 0),
    }
    session_array::set(&[RECEIPT_KEY], moved.receipt);
    let hits = moved.hits;
    pending_moves().borrow_mut().push(Rc::new(Pending {
        id: id.into(),
        files,
        file_identity,
        moved,
    }));
    Ok(hits)
}

fn latest_pending(id: &[u8]) -> Option<Rc<Pending>> {
    let pending = pending_moves().borrow();
    pending.iter().rfind(|earlier| earlier.id == id).cloned()
}

/// To be called when the sessions of the pending moves have been written or destroyed.
#[inline]
pub fn finish_moves() -> Result<()> {
    if is_any_pending() {
        finish_each_move()?;
    }
    Ok(())
}

#[inline]
fn is_any_pending() -> bool {
    !pending_moves().borrow().is_empty()
}

#[cold]
fn finish_each_move() -> Result<()> {
    let moves = pending_moves().take();
    for pending in &moves {
        with_site(|site| pending.finish(site))?;
    }
    Ok(())
}

/// For `tally_tick()`, in a long-running worker whose request never ends.
pub fn finish_moves_if_closed() -> Result<()> {
    if is_any_pending() && active_id().is_none() {
        finish_each_move()?;
    }
    Ok(())
}

/// Empties idle session files into the store, removes them, and returns how many. None means `session.gc_maxlifetime`.
pub fn collect(max_idle: Option<i64>) -> Result<u64> {
    require(max_idle.unwrap_or(0) >= 0, "$maxIdle must be 0 or more")?;
    let max_idle = max_idle.map_or_else(max_lifetime, Ok);
    let files = files();
    quietly(|site| collect_in(site, &files?, max_idle?), |_| 0)
}

fn max_lifetime() -> Result<i64> {
    let setting = ini::setting("session.gc_maxlifetime");
    setting.trim().parse().map_err(|_| {
        Error::Setting("session.gc_maxlifetime is no plain number of seconds; pass $maxIdle".into())
    })
}

fn collect_in(site: &Site, files: &SessionFiles, max_idle: i64) -> Result<u64> {
    let collection =
        Collection::run(site, files, Seconds(max_idle)).map_err(Error::outside_the_store)?;
    let mut messages = collection.messages.clone();
    // Other files are expected beside sessions, since PHP's default folder is the system's temporary one.
    if !collection.has_met_a_session {
        messages.extend(collection.about_other_files());
    }
    for message in messages {
        site.fault(&Error::Loss(message));
    }
    Ok(collection.removed)
}
