//! Which of the drop-in names exist. PHP fixes that as it starts, when only php.ini has been read.

use super::glue;
use crate::settings::{Raw, switch};
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Names {
    None,
    /// The site keeps its own `AdminMessageNotify`, since Tally has no address to write to.
    WithoutAdminMessage,
    All,
}

static DEFINED: AtomicU8 = AtomicU8::new(Names::None as u8);

impl Names {
    pub fn asked_for(raw: &Raw) -> Self {
        if switch(raw.get("legacy_names")) == Ok(false) {
            Self::None
        } else if raw.get("admin_email").is_empty() {
            Self::WithoutAdminMessage
        } else {
            Self::All
        }
    }

    /// To be called at MINIT. What the takeover drops from a script depends on these names and on the release, so
    /// OPcache must keep no compiled file across a change of either.
    pub fn settle(self) {
        DEFINED.store(self as u8, Relaxed);
        glue::add_to_system_id(&format!("{} {self:?}", env!("CARGO_PKG_VERSION")));
    }

    fn defined() -> Self {
        [Self::None, Self::WithoutAdminMessage, Self::All][usize::from(DEFINED.load(Relaxed))]
    }
}

/// Says so if a pool, a virtual host or a site's file asks for other names than PHP started with.
pub fn problem(raw: &Raw) -> Option<String> {
    let (setting, state) = match (Names::defined(), Names::asked_for(raw)) {
        (Names::None, Names::None) => return None,
        (Names::None, _) => ("legacy_names", "the drop-in names are missing"),
        (_, Names::None) => ("legacy_names", "the drop-in names are still taken over"),
        (Names::WithoutAdminMessage, Names::All) => {
            ("admin_email", "AdminMessageNotify() is not Tally's")
        }
        _ => return None,
    };
    let remedy = match setting {
        "admin_email" => "give it an address in php.ini too, which a site's own then overrides",
        _ => "move it to php.ini",
    };
    Some(format!(
        "tally.{setting} is set in a pool, a virtual host or a site's file, which PHP reads after it has defined its \
         functions, so {state}; {remedy}, and restart PHP"
    ))
}
