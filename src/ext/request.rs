//! The end of a request.
//!
//! - php-fpm: the session is written and the response finished first, so the visitor waits for nothing.
//! - mod_php and the built-in server cannot finish early, so their slices are short.
//! - The command line sends the mail that it queued, and flushes only when asked.
//! - A preload script leaves all work to the first real request.

use super::state::{self, PROCESS};
use super::{glue, response, session};
use crate::db::Patience;
use crate::error::Result;
use crate::operate::{self, housekeeping};
use crate::outbox::Occasion;
use crate::settings::{Database, Settings};
use crate::site::Site;
use std::sync::LazyLock;

pub static IS_COMMAND_LINE: LazyLock<bool> =
    LazyLock::new(|| ["cli", "phpdbg", "embed"].contains(&glue::sapi().as_str()));

/// RSHUTDOWN: output is flushed and destructors have run, but the session may still be open.
pub extern "C" fn end(_: i32, _: i32) -> i32 {
    // SAFETY: only this thread touches it.
    let taken_over = unsafe { (&raw mut glue::tally_taken_over).replace(0) };
    if taken_over != 0 || state::is_in_use() {
        state::unless_it_panics(|| finish(taken_over)).unwrap_or_else(|error| state::fault(&error));
    }
    0
}

#[inline]
fn finish(taken_over: u32) -> Result<()> {
    if taken_over != 0 {
        log_takeover(taken_over);
    }
    let due = state::with_worker(|worker| {
        worker.open_site()?;
        let site = worker.site().ok()?;
        if *IS_COMMAND_LINE {
            site.owes(crate::outbox::slot::DELIVERING).then(|| {
                crate::cluster::outbox::fetch_and_deliver(site, Patience::Full, Occasion::Due)
            });
            site.log_notices();
            return None;
        }
        if !glue::tally_has_client() {
            return None; // There is no response to finish, and the server waits to start.
        }
        if PROCESS.is_unpublished.get() {
            state::publish_settings(site);
        }
        housekeeping::claim(site, &operate::FEATURES)
    });
    let Some(due) = due else { return Ok(()) };
    glue::call(c"session_write_close");
    let is_finished = glue::call(c"fastcgi_finish_request")
        .or_else(|| glue::call(c"litespeed_finish_request"))
        .is_some();
    if !is_finished {
        glue::call(c"flush");
    }
    state::with_site(|site| {
        due.run(
            site,
            &operate::FEATURES,
            if is_finished {
                Patience::Slice
            } else {
                Patience::Page
            },
        );
        Ok(())
    })
}

/// After every module's RSHUTDOWN, when the session has been written and its handler can no longer call Tally.
pub extern "C" fn clean_up() -> i32 {
    if state::is_in_use() {
        state::unless_it_panics(session::finish_moves).unwrap_or_else(|error| state::fault(&error));
        state::end_request();
    }
    response::end_request();
    0
}

/// Once for each store if this request has one open, and otherwise once for each process.
#[cold]
fn log_takeover(names: u32) {
    static LOGGED: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
    state::with_worker(|worker| {
        let here = LOGGED.fetch_or(names, std::sync::atomic::Ordering::Relaxed);
        let mark =
            |site: &Site| site.store.set_bits(operate::slot::TAKEN_OVER, names.into()) as u32;
        if names & !worker.open_site().map_or(here, mark) != 0 {
            let names: Vec<_> = (0..32)
                .filter(|bit| names >> bit & 1 == 1)
                .map(glue::takeover_name)
                .collect();
            glue::log(&format!(
                "took over the site's own {}; their data now goes to {}",
                names.join(", "),
                destination(&worker.settings)
            ));
        }
    });
}

fn destination(settings: &Settings) -> String {
    match &settings.database {
        Ok(Database::Embedded) => {
            let folder = settings.dir.join(&settings.site);
            format!(
                "SQLite in {}, not the site's MySQL; set tally.database and run `tally move` to change that",
                folder.display()
            )
        }
        Ok(database) => database.identity(),
        Err(_) => "the store alone, until tally.database is mended".into(),
    }
}
