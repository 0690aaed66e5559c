//! What sets a site apart whose store or tables an application has chosen.

use super::supplied::RETENTION;
use super::{DEFAULTS, Settings, Smtp};
use std::path::Path;
use std::sync::Arc;

impl Settings {
    /// The server's settings alone.
    pub fn without_supplied(&self) -> Self {
        Self::new(
            self.raw
                .clone()
                .without_supplied(&DEFAULTS.map(|(name, _)| name)),
        )
    }

    /// The same settings on the server's own site. Its folder keeps what applications have supplied.
    pub fn on_servers_site(&self) -> Self {
        Self::new(
            self.raw
                .clone()
                .without_supplied(&self.raw.own_stores_settings()),
        )
    }

    /// The same settings on each embedded database that the application may have used before it supplied its own.
    pub fn earlier_sites(&self) -> Vec<Self> {
        if !self.raw.has_supplied(&["database"]) {
            return Vec::new();
        }
        let under_its_name = self.raw.clone().without_supplied(&["database"]);
        let earlier = [under_its_name, self.on_servers_site().raw];
        earlier
            .map(|raw| Self::new(raw.without_supplied(&RETENTION)))
            .into()
    }

    /// For an application that stays on one of its [earlier sites](Self::earlier_sites).
    pub fn until_moved_to(mut self, destination: Self) -> Self {
        if let Err(bad) = &destination.database {
            self.problems.push(bad.to_string());
        }
        self.destination = Some(Arc::new(destination));
        self
    }

    /// As the application has asked for them, even while it stays on an earlier site.
    pub fn as_supplied(&self) -> &Self {
        self.destination.as_deref().unwrap_or(self)
    }

    /// The files that the application's URLs would have Tally open, each with its setting.
    pub fn supplied_files(&self) -> Vec<(&'static str, &Path)> {
        let mut files = Vec::new();
        if let Ok(database) = &self.database {
            files.extend(database.files().into_iter().map(|file| ("database", file)));
        }
        if let Ok(Some(store)) = &self.cluster_store {
            let of_tls = store.options.files().into_iter();
            files.extend(of_tls.map(|file| ("cluster_store", file)));
        }
        if let Ok(Some(Smtp { ca: Some(ca), .. })) = &self.smtp {
            files.push(("smtp", Path::new(ca)));
        }
        files.retain(|(setting, _)| self.raw.has_supplied(&[setting]));
        files
    }
}
