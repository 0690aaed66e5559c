//! Keeps a site open in one process: opens it on first use, and again after a fork or the loss of its file.

use super::faults::topic;
use super::{Runtime, Site};
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::store::Slot;
use crate::sys::clock::Clock;
use std::collections::HashMap;
use std::rc::Rc;

pub struct Worker {
    pub settings: Rc<Settings>,
    pub runtime: Runtime,
    site: Option<Site>,
    clock: Clock,
    /// The real second in which the site was last checked, or failed to open.
    checked: i64,
    failure: Option<Error>,
    /// For the next call to fail with.
    mishap: Option<Error>,
    /// What became of the last store, to be logged in the next.
    loss: Option<Error>,
    /// Faults met while there was no store to count them in, and when each kind was last logged.
    pub faults: u64,
    logged: HashMap<String, i64>,
    /// A call of this request has failed. The site notes those that it answered in part.
    is_degraded: bool,
}

impl Worker {
    pub fn new(settings: Settings, runtime: Runtime) -> Self {
        let (settings, logged) = (Rc::new(settings), HashMap::new());
        Self {
            settings,
            runtime,
            site: None,
            clock: Clock::REAL,
            checked: 0,
            failure: None,
            mishap: None,
            loss: None,
            faults: 0,
            is_degraded: false,
            logged,
        }
    }

    /// The open site, with a store created if there is none.
    #[inline(always)]
    pub fn site(&mut self) -> Result<&Site> {
        let second = Clock::REAL.seconds();
        if second != self.checked
            || self
                .site
                .as_ref()
                .is_none_or(|site| site.store.is_disturbed())
        {
            return self.check(second, true);
        }
        self.site.as_ref().ok_or(Error::Disturbed)
    }

    /// The site, if it has been checked in this second.
    #[inline(always)]
    pub fn ready_site(&self) -> Option<&Site> {
        if Clock::REAL.seconds() == self.checked {
            self.open_site()
        } else {
            None
        }
    }

    /// Has the next request for the site fail.
    pub fn fail_once(&mut self, error: Error) {
        (self.mishap, self.checked) = (Some(error), 0);
    }

    /// The open site, if there is a store.
    pub fn existing_site(&mut self) -> Result<&Site> {
        self.check(Clock::REAL.seconds(), false)
    }

    /// The site if it is open and fit for use, without trying to open it.
    #[inline(always)]
    pub fn open_site(&self) -> Option<&Site> {
        self.site.as_ref().filter(|site| !site.store.is_disturbed())
    }

    #[cold]
    fn check(&mut self, second: i64, create: bool) -> Result<&Site> {
        self.mishap.take().map_or(Ok(()), Err)?;
        let is_recent = std::mem::replace(&mut self.checked, second) == second;
        let lost = self.site.take_if(|site| !site.store.is_current(second));
        self.is_degraded |= lost.as_ref().is_some_and(|site| site.is_degraded.get());
        if self.site.is_none() {
            if let Some(failure) = self
                .failure
                .take()
                .filter(|failure| is_recent && !matches!(failure, Error::NoStore(_)))
            {
                return Err(self.failure.insert(failure).clone());
            }
            // The old handle goes first, so that this process does not count as a survivor of its own store.
            self.loss = lost.and_then(|site| loss_of(&site)).or(self.loss.take());
            match Site::open(self.settings.clone(), self.runtime, create) {
                Ok(site) => self.welcome(site),
                Err(error) => return Err(self.failure.insert(error).clone()),
            }
        }
        let site = self.site.as_ref().ok_or(Error::Disturbed)?;
        site.set_clock(self.clock);
        site.log_notices();
        site.log_unheard_lines();
        Ok(site)
    }

    fn welcome(&mut self, site: Site) {
        for problem in &self.settings.problems {
            site.log(problem);
        }
        // A script says so once, or cron would mail it every minute.
        if self.runtime.has_visitors || site.store.get(Slot::CreatedAt) >= Clock::REAL.seconds() - 1
        {
            self.settings
                .private_dir_warning()
                .inspect(|warning| _ = site.log(warning));
        }
        self.loss.take().inspect(|loss| site.fault(loss));
        self.site = Some(site);
    }

    /// To be called when the host's time zone may have changed.
    pub fn review_zone(&mut self) {
        self.checked = 0;
    }

    pub fn set_clock(&mut self, clock: Clock) {
        self.clock = clock;
        self.checked = 0;
    }

    /// Counts and logs a fault, whether or not there is a store.
    #[cold]
    pub fn fault(&mut self, error: &Error) {
        if let Some(site) = self.open_site() {
            return site.fault(error);
        }
        self.faults += 1;
        let now = Clock::REAL.seconds();
        for message in self.settings.problems.iter().chain([&error.to_string()]) {
            let last = self.logged.entry(topic(message).into()).or_default();
            if last.abs_diff(now) >= 60 {
                *last = now;
                (self.runtime.log)(message);
            }
        }
    }

    /// A fault for which the current call has failed.
    #[cold]
    pub fn degrade(&mut self, error: &Error) {
        self.is_degraded = true;
        self.fault(error);
    }

    pub fn is_degraded(&self) -> bool {
        self.is_degraded
            || self
                .site
                .as_ref()
                .is_some_and(|site| site.is_degraded.get())
    }

    /// Lets go of what belongs to one request, or to one job of a worker whose request never ends.
    #[inline]
    pub fn begin_afresh(&mut self) {
        if let Some(site) = &self.site {
            site.disconnect();
            site.restart_waiting();
            site.is_degraded.set(false);
        }
        self.is_degraded = false;
    }

    /// Neither a connection nor a frozen clock outlives a request.
    #[inline]
    pub fn end_request(&mut self) {
        self.begin_afresh();
        if self.clock != Clock::REAL {
            self.set_clock(Clock::REAL);
        }
    }
}

/// What went wrong with a site that has to be opened again. None after a fork.
fn loss_of(site: &Site) -> Option<Error> {
    if site.store.is_retired() {
        let path = site.store.path.display();
        return Some(Error::Loss(format!(
            "the store {path} was deleted or replaced while in use; what it had not flushed is not in the new one"
        )));
    }
    site.store.has_file_failed().then_some(Error::Disturbed)
}
