//! The settings, checked and typed. A bad one is replaced by its default and named in `problems`.
//!
//! [`Raw`] holds them as text, and [`Settings::new`] parses them. A new setting needs a line in [`DEFAULTS`], and a
//! field that `Settings::new` reads.

mod addresses;
mod application;
mod cluster;
mod config_file;
mod database;
mod expiry;
mod identity;
mod members;
mod proxies;
mod raw;
mod reader;
mod recipients;
mod secret;
mod smtp;
mod spelling;
mod supplied;
#[cfg(test)]
mod tests;
mod url;
mod values;
mod variables;
mod webhooks;
mod zone;

pub use addresses::mailboxes;
pub use cluster::{ClusterStore, Sharing};
pub use database::{ClientCertificate, Database, Engine, Node, Options, Postgres, Server, Tls};
pub use expiry::Expiry;
pub use identity::Identity;
pub use members::{Members, SeenFormat, SessionKeys};
pub use proxies::{HeaderSyntax, Proxies, ProxyHeader, is_cloudflare};
pub use raw::{DEFAULTS, Raw, Remembered, Source, unknown};
pub use recipients::{Recipient, WEBHOOK_SIGN, known_recipients};
pub use secret::Secret;
pub use smtp::{Security, Smtp};
pub use spelling::nearest_name;
pub use supplied::Supplied;
pub use values::{site_name, strong_digest, switch};
pub use webhooks::{Service, Target, Webhooks};
pub use zone::Zone;

use crate::error::{Error, Result};
use crate::time::Seconds;
use addresses::sender;
use lettre::message::Mailbox;
use reader::Reader;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use values::{count, digest, load, path, size, table_prefix};

const SHARED_DIR: &str = "/var/lib/tally";
/// The prefix of the store's name for a site whose `tally.database` cannot be read.
pub const UNSET: &str = "unset-";
/// The flush interval that is assumed when `tally.auto_flush` is 0.
const USUAL_FLUSH_INTERVAL: Seconds = Seconds::MINUTE;

pub struct Settings {
    /// As given, with `tally.config` and what the application supplies applied.
    pub raw: Raw,
    pub problems: Vec<String>,
    /// A bad address has no default: counts must not reach a database that nobody chose.
    pub database: Result<Database>,
    pub table_prefix: String,
    pub dir: PathBuf,
    /// The folder is this user's own, for lack of a shared one.
    pub dir_is_private: bool,
    /// The name of the store.
    pub site: String,
    /// What the application has asked for, while it stays with its data in the embedded SQLite.
    pub destination: Option<Arc<Settings>>,
    /// In bytes.
    pub max_size: u64,
    /// In seconds. 0 turns it off.
    pub auto_flush: i64,
    /// A load average for each core.
    pub busy_load: f64,
    /// None means PHP's zone. A bad zone has no default: hits must not land on a day that nobody chose.
    pub zone: Result<Option<Zone>>,
    /// 0 keeps everything.
    pub keep_days: i64,
    /// The hits of days that are pruned are kept as undated ones.
    pub keep_totals: bool,
    pub fail_open: bool,
    pub proxies: Proxies,
    /// None means the random secret in the store.
    pub secret: Option<Secret>,
    /// It is `Auto` only with a database server, and no `cluster_store`.
    pub cluster: Sharing,
    /// A bad address has no default: each host decides alone meanwhile, and its verdicts are degraded.
    pub cluster_store: Result<Option<ClusterStore>>,
    pub testing: bool,
    /// These are the settings of [`Self::for_a_test`], whose messages go nowhere.
    pub is_sandbox: bool,
    pub smtp: Result<Option<Smtp>>,
    pub mail_from: Mailbox,
    pub webhooks: Webhooks,
    pub admin_email: Vec<Recipient>,
    pub alert_email: Vec<Recipient>,
    pub members: Members,
    pub expiry: Expiry,
}

impl Settings {
    pub fn new(mut raw: Raw) -> Self {
        let mut problems = Vec::from_iter(raw.problem_of_unusable_database());
        let config = config_file::apply(&mut raw, &mut problems);
        let mut reader = Reader {
            raw: &raw,
            problems,
        };

        let mut database = reader.read_secret("database", Database::parse);
        if let Err(unreadable) = &config {
            // The file may name another database than php.ini does.
            database = Err(unreadable.clone());
        }
        let prefix = reader.require("table_prefix", table_prefix, "nothing is written meanwhile");
        if let (Err(bad), Ok(_)) = (&prefix, &database) {
            // The tables without a prefix may be another site's.
            database = Err(bad.clone());
        }
        let table_prefix = prefix.clone().unwrap_or_default();
        let given_dir = reader.read("dir", path);
        let dir_is_private = given_dir.is_none() && !Path::new(SHARED_DIR).is_dir();
        let dir = match given_dir {
            Some(dir) => dir,
            None if dir_is_private => private_dir(),
            None => SHARED_DIR.into(),
        };
        let webhooks = Webhooks::read(&mut reader);
        let alert_email = recipients::read(&mut reader, "alert_email", &webhooks);
        let is_applications = !raw.own_stores_settings().is_empty();
        let site = match (reader.read("site", site_name), &database) {
            (name, Ok(database)) if is_applications => {
                let prefix = &table_prefix;
                let mut members = raw.own_stores_settings();
                members.retain(|name| supplied::MEMBERS.contains(name));
                let members =
                    String::from_iter(members.iter().map(|name| format!(" {}", raw.get(name))));
                Identity { database, prefix }.applications_store(name.as_deref(), &members)
            }
            (_, Err(_)) if is_applications => {
                unset_site_name(&supplied::PLACE.map(|name| raw.get(name)).join(" "))
            }
            (Some(name), _) => name,
            (None, Ok(database)) => {
                let prefix = &table_prefix;
                Identity { database, prefix }.site_name()
            }
            (None, Err(_)) if config.is_err() => unset_site_name(raw.get("config")),
            (None, Err(_)) if prefix.is_err() => {
                unset_site_name(&[raw.get("database"), raw.get("table_prefix")].concat())
            }
            (None, Err(_)) => site_name_of_bad_url(raw.get("database"), &table_prefix),
        };
        let max_size = reader.read("max_size", size);
        let auto_flush = reader.read("auto_flush", |text| count(text, "seconds"));
        let busy_load = reader.read("busy_load", load);
        let zone = reader.require("timezone", Zone::parse, "hits wait in the store");
        let keep_days = reader.read("keep_days", |text| count(text, "days"));
        // A guess at this one could lose counts for good.
        let keep_totals = reader
            .require("keep_totals", switch, "totals are kept")
            .unwrap_or(true);
        let fail_open = reader.read("fail_open", switch);
        let mut proxies = Proxies::read(&mut reader);
        if config.is_err() {
            // The file may trust fewer peers than php.ini does.
            proxies = Proxies::default();
        }
        let secret = Secret::read(&mut reader, &database);
        let cluster_store =
            reader.read_secret("cluster_store", |url, _| ClusterStore::parse(url, &site));
        let cluster = match reader.read("cluster", Sharing::parse) {
            Sharing::Auto if !matches!(cluster_store, Ok(None)) => Sharing::On,
            Sharing::Auto if !matches!(database, Ok(Database::Server(_))) => Sharing::Off,
            as_given => as_given,
        };
        // The extension acts on this one as PHP starts. It is read here so that a bad value is reported.
        reader.read("legacy_names", switch);
        let testing = reader.read("testing", switch);
        let smtp = reader.read_secret("smtp", Smtp::parse);
        let mail_from = reader.read("mail_from", sender);
        let admin_email = recipients::read(&mut reader, "admin_email", &webhooks);
        let members = Members::read(&mut reader);
        let expiry = Expiry::read(&mut reader, &webhooks, &alert_email);
        Self {
            problems: reader.problems,
            raw,
            database,
            table_prefix,
            dir,
            dir_is_private,
            site,
            destination: None,
            max_size,
            auto_flush,
            busy_load,
            zone,
            keep_days,
            keep_totals,
            fail_open,
            proxies,
            secret,
            cluster,
            cluster_store,
            testing,
            is_sandbox: false,
            smtp,
            mail_from,
            webhooks,
            admin_email,
            alert_email,
            members,
            expiry,
        }
    }

    /// The same settings, with a store and an SQLite database of their own in `folder`.
    pub fn for_a_test(&self, folder: &Path) -> Self {
        let mut raw = self.raw.clone().with("dir", folder.display());
        for shared in [
            "config",
            "database",
            "database_password_file",
            "cluster_store",
        ] {
            raw = raw.with(shared, "");
        }
        Self {
            is_sandbox: true,
            ..Self::new(raw)
        }
    }

    /// The same settings, with their store in a private folder.
    pub fn in_private_dir(&self, dir: &Path) -> Self {
        Self {
            dir: dir.into(),
            dir_is_private: true,
            ..Self::new(self.raw.clone())
        }
    }

    /// Fails unless `tally.testing` allows `what`.
    pub fn require_testing(&self, what: &str) -> Result<()> {
        if !self.testing {
            return Err(Error::Setting(format!(
                "{what} is for tests; set tally.testing=1 to allow it"
            )));
        }
        Ok(())
    }

    pub fn require_zone(&self) -> Result<()> {
        self.zone.as_ref().map_err(Clone::clone)?;
        Ok(())
    }

    pub fn identity(&self) -> Result<Identity<'_>> {
        Ok(Identity {
            database: self.database.as_ref().map_err(Clone::clone)?,
            prefix: &self.table_prefix,
        })
    }

    /// Every setting's name and value, with passwords masked.
    pub fn shown(&self) -> Vec<(String, String)> {
        let mut shown = Vec::new();
        for name in raw::names() {
            let text = self.raw.get(name);
            let value = match name {
                "database" | "smtp" => url::masked(text),
                "cluster_store" => url::masked_with_its_user(text),
                "webhooks" => self.webhooks.shown(),
                _ if may_be_secret(name, text) => "***".into(),
                _ => text.into(),
            };
            shown.push((format!("tally.{name}"), value));
        }
        shown
    }

    pub fn site_folder(&self) -> PathBuf {
        self.dir.join(&self.site)
    }

    /// `dir`, or the shared folder if `dir` is only this user's default for lack of that.
    pub fn wanted_dir(&self) -> &Path {
        if self.dir == private_dir() {
            return Path::new(SHARED_DIR);
        }
        &self.dir
    }

    /// The name of a user's stand-in for `tally.dir`. Each folder has its own, since two may hold sites of one name.
    pub fn stand_in_name(&self, user: u32) -> String {
        let dir = self.wanted_dir().to_string_lossy();
        format!("tally-{user}-{}", digest(&dir))
    }

    /// What is wrong with a store in this user's private default folder. None for any other.
    pub fn private_dir_warning(&self) -> Option<String> {
        if !self.dir_is_private {
            return None;
        }
        Some(format!(
            "there is no {SHARED_DIR}, so the store is in {}, which is this user's alone: cron and the web server \
             may each have a store, and under a unit with PrivateTmp it is deleted at each restart, with any \
             SQLite database in it; run: sudo install -d -g www-data -m 3771 {SHARED_DIR}",
            self.dir.display()
        ))
    }

    /// The expected time between flushes, which is also how long a cached count is fresh.
    #[inline(always)]
    pub fn flush_interval(&self) -> Seconds {
        if self.auto_flush == 0 {
            USUAL_FLUSH_INTERVAL
        } else {
            Seconds(self.auto_flush)
        }
    }
}

/// Whether a setting's value may hold a password, or a URL that serves as one.
pub fn may_be_secret(name: &str, text: &str) -> bool {
    match name {
        "database" | "smtp" => url::masked(text) != text,
        "cluster_store" => url::masked_with_its_user(text) != text,
        "secret" | "webhooks" => !text.is_empty(),
        "admin_email" | "alert_email" | "expiry_webmaster" => text.contains("://"),
        _ => false,
    }
}

fn private_dir() -> PathBuf {
    private_dir_of(rustix::process::geteuid().as_raw())
}

/// Where a user keeps stores if there is no shared folder.
pub fn private_dir_of(user: u32) -> PathBuf {
    format!("/var/tmp/tally-{user}").into()
}

/// Where only the login lacks a variable, the store keeps its usual name, so that what is recorded meanwhile is flushed
/// by any process that has the variable.
fn site_name_of_bad_url(url: &str, prefix: &str) -> String {
    let after_login = url.rsplit('@').next().unwrap_or(url);
    match Database::parse(url, "") {
        Ok(ref database) if !after_login.contains("${") => {
            Identity { database, prefix }.site_name()
        }
        _ => unset_site_name(&[url, prefix].concat()),
    }
}

/// Each bad value gets a store of its own, so that the counts of two sites never mix.
fn unset_site_name(bad_value: &str) -> String {
    format!("{UNSET}{}", digest(bad_value))
}
