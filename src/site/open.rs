//! Opening a site: in its own folder if that can be used, and otherwise in a stand-in.

use super::moment::Moment;
use super::{Runtime, Site, StandIn, request, slot, waiting};
use crate::error::{Error, Result};
use crate::settings::Settings;
use crate::store::{FILE_NAME, Opening, Store, Text};
use crate::sys::clock::Clock;
use crate::sys::folder::{self, Folder};
use std::cell::{Cell, RefCell};
use std::path::Path;
use std::sync::Arc;

/// What to do where a site has no store yet.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    Create,
    Fail,
}

impl Site {
    /// Opens the store that the site's other processes use.
    pub fn open(settings: Arc<Settings>, runtime: Runtime, if_missing: IfMissing) -> Result<Self> {
        if !settings.fail_open {
            return Self::open_own(settings, runtime, if_missing);
        }
        let is_missing = matches!(
            settings.site_folder().join(FILE_NAME).try_exists(),
            Ok(false)
        );
        if is_missing && let Some(stand_in) = StandIn::trusted(&settings).into_iter().next() {
            return Self::open_stand_in(settings, runtime, stand_in, if_missing);
        }
        match Self::open_own(settings.clone(), runtime, if_missing) {
            // A passing error would send some workers to a stand-in, and not the others.
            Err(cause @ Error::File(_)) if is_barred(&settings) => {
                Self::fall_back(settings, runtime, if_missing, cause)
            }
            outcome => outcome,
        }
    }

    /// Opens the store in `tally.dir`, and never a stand-in.
    pub fn open_own(
        settings: Arc<Settings>,
        runtime: Runtime,
        if_missing: IfMissing,
    ) -> Result<Self> {
        let dir = open_dir(&settings, if_missing)?;
        Self::open_in(&dir, settings, runtime, if_missing)
    }

    pub fn open_stand_in(
        settings: Arc<Settings>,
        runtime: Runtime,
        stand_in: StandIn,
        if_missing: IfMissing,
    ) -> Result<Self> {
        let dir = Folder::open(&stand_in.dir)?.ok_or_else(|| no_store(&stand_in.dir, &settings))?;
        let mut site = Self::open_in(&dir, settings, runtime, if_missing)?;
        site.stand_in = Some(stand_in);
        Ok(site)
    }

    /// Opens each further store of this site that may have something to flush.
    pub fn other_stand_ins(&self) -> impl Iterator<Item = Result<Self>> {
        let mut others = StandIn::trusted(&self.settings);
        others.retain(|other| Some(other) != self.stand_in.as_ref());
        others.into_iter().map(|other| {
            let site =
                Self::open_stand_in(self.settings.clone(), self.runtime, other, IfMissing::Fail)?;
            site.set_clock(self.clock());
            Ok(site)
        })
    }

    /// Whether this is a stand-in that is no longer needed, since the site's own store can be opened.
    pub(super) fn is_superseded(&self) -> bool {
        self.stand_in.is_some()
            && Self::open_own(self.settings.clone(), self.runtime, IfMissing::Fail).is_ok()
    }

    /// `cause` is why the site's own folder cannot be used.
    fn fall_back(
        settings: Arc<Settings>,
        runtime: Runtime,
        if_missing: IfMissing,
        cause: Error,
    ) -> Result<Self> {
        let mut stand_in = StandIn::trusted(&settings).into_iter().next();
        if stand_in.is_none() && if_missing == IfMissing::Create {
            stand_in = StandIn::create(&settings)?;
        }
        let Some(stand_in) = stand_in else {
            return Err(cause);
        };
        let site = Self::open_stand_in(settings, runtime, stand_in, if_missing)?;
        // A webhook's thread opens the store again, and has nothing new to say.
        if if_missing == IfMissing::Create {
            site.fault(&Error::Notice(cause.to_string()));
        }
        Ok(site)
    }

    fn open_in(
        dir: &Folder,
        settings: Arc<Settings>,
        runtime: Runtime,
        if_missing: IfMissing,
    ) -> Result<Self> {
        let folder = match if_missing {
            IfMissing::Create => dir.create_child(&settings.site)?,
            IfMissing::Fail => dir
                .child(&settings.site)?
                .ok_or_else(|| no_store(&dir.path, &settings))?,
        };
        let database = match settings.identity() {
            Ok(identity) => identity.to_string(),
            Err(_) => String::new(),
        };
        let opening = Opening {
            max_bytes: settings.max_size,
            kinds: runtime.kinds,
            create_for: (if_missing == IfMissing::Create).then_some(&database),
        };
        let is_new = folder.modified(FILE_NAME).is_none();
        let store = Store::open(&folder, opening)?;
        if is_new {
            store.set(slot::IS_SERVERS_ALONE, true);
        }
        if store.text(Text::DATABASE).is_empty() {
            // It was created while `tally.database` was unreadable.
            store.set_text(Text::DATABASE, &database);
        }
        let now = Moment::new(Clock::REAL.now(), &settings, runtime);
        Ok(Self {
            settings,
            store,
            folder,
            stand_in: None,
            runtime,
            is_degraded: Cell::new(false),
            is_moving: false,
            is_long_lived: Cell::new(runtime.is_web),
            now: Cell::new(now),
            owed_jobs: Cell::new(0),
            connection: RefCell::default(),
            waiting: waiting::Waiting::default(),
            request: request::Memory::new(runtime.is_web),
        })
    }
}

/// The folder in which this user keeps stores: `tally.dir`, or else a stand-in.
pub fn usable_dir(settings: &Settings, if_missing: IfMissing) -> Result<Folder> {
    if !settings.fail_open || !is_barred(settings) {
        return open_dir(settings, if_missing);
    }
    let dir = match if_missing {
        IfMissing::Create => StandIn::create(settings)?.map(|stand_in| stand_in.dir),
        IfMissing::Fail => StandIn::trusted_dirs(settings).next(),
    };
    match dir {
        Some(dir) => Folder::open(&dir)?.ok_or_else(|| no_store(&dir, settings)),
        None => open_dir(settings, if_missing),
    }
}

/// Whether the site has a store, in its own folder or in a stand-in.
pub fn has_store(settings: &Settings) -> bool {
    settings.site_folder().join(FILE_NAME).exists() || !StandIn::trusted(settings).is_empty()
}

fn open_dir(settings: &Settings, if_missing: IfMissing) -> Result<Folder> {
    let dir = match Folder::open(&settings.dir)? {
        Some(dir) => dir,
        None if if_missing == IfMissing::Fail => return Err(no_store(&settings.dir, settings)),
        None if settings.dir_is_private => Folder::create_private(&settings.dir)?,
        None => Folder::create(&settings.dir)?,
    };
    if settings.dir_is_private {
        return dir.require_private();
    }
    Ok(dir)
}

/// Whether something that only a person can mend keeps this user from the site's own store.
pub fn is_barred(settings: &Settings) -> bool {
    folder::is_barred(&settings.dir, &settings.site, FILE_NAME)
        || (settings.dir_is_private && folder::is_taken(&settings.dir))
}

fn no_store(dir: &Path, settings: &Settings) -> Error {
    let path = dir.join(&settings.site).join(FILE_NAME);
    Error::NoStore(path.display().to_string())
}
