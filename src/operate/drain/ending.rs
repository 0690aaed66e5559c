//! How the program ends, which decides how much a drain has to save.

use crate::site::Site;
use crate::store::slot::CREATED_AT;
use crate::time::UnixTime;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// A script has run to its end, and sees to its messages itself.
    Exit,
    /// A script has run to its end, and its container may end with it. The time is when the script started.
    LastExit(UnixTime),
    /// A script is cut short.
    Signal,
    /// The store stays, and others will use it.
    Reload,
    /// The store's folder may go with the program.
    Stop,
}

impl Ending {
    pub(super) fn is_of_a_script(self) -> bool {
        matches!(self, Self::Exit | Self::LastExit(_) | Self::Signal)
    }

    /// Whether the store's folder may go with the program. A store that is older than the script that exits has
    /// outlived an earlier container, and so is taken to be on a volume.
    pub(super) fn may_lose_folder(self, site: &Site) -> bool {
        match self {
            Self::Exit | Self::Reload => false,
            Self::LastExit(start) => site.store.get(CREATED_AT) >= start,
            Self::Signal | Self::Stop => true,
        }
    }
}
