//! The settings, checked and typed. A bad one is replaced by its default and named in `problems`.

mod addresses;
mod database;
mod database_options;
mod members;
mod raw;
mod smtp;
mod url;
mod values;
mod variables;

pub use addresses::recipients;
pub use database::{Database, MySql};
pub use database_options::Tls;
pub use members::{Members, SeenFormat};
pub use raw::{DEFAULTS, Raw, unknown};
pub use smtp::{Security, Smtp};
pub use values::{site_name, switch};

use crate::error::{Error, Result, quoted};
use addresses::sender;
use lettre::message::Mailbox;
use std::path::{Path, PathBuf};
use values::*;

const SHARED_DIR: &str = "/var/lib/tally";
/// Begins the name of a store that is named after a database setting that cannot be read.
pub const UNSET: &str = "unset-";
pub const MOST_RECIPIENTS: usize = 32;

pub struct Settings {
    /// As given, with `tally.config` applied.
    pub raw: Raw,
    pub problems: Vec<String>,
    /// A bad address has no default: counts must not reach a database that nobody chose.
    pub database: Result<Database>,
    pub dir: PathBuf,
    /// The folder is this user's stand-in for a shared one.
    pub dir_is_private: bool,
    pub site: String,
    pub max_size: u64,
    pub auto_flush: i64,
    pub busy_load: f64,
    pub keep_days: i64,
    pub fail_open: bool,
    pub cluster: bool,
    pub testing: bool,
    pub smtp: Result<Option<Smtp>>,
    pub mail_from: Mailbox,
    pub admin_email: Vec<Mailbox>,
    pub alert_email: Vec<Mailbox>,
    pub members: Members,
    pub expiry: Expiry,
}

pub struct Expiry {
    /// Each with its port, if one was given.
    pub hosts: Vec<(String, Option<u16>)>,
    pub owner_domains: Vec<String>,
    pub exclude: Vec<String>,
    pub webmaster: Vec<Mailbox>,
    pub clear_by_owner: bool,
    pub template: Option<PathBuf>,
}

struct Reader<'a> {
    raw: &'a Raw,
    problems: Vec<String>,
}

impl Reader<'_> {
    fn read<T>(&mut self, name: &str, parse: impl Fn(&str) -> Parsed<T>) -> T {
        let mut value = self.raw.get(name);
        if let Some(problem) = self.raw.variable_problem(name) {
            self.problems.push(problem);
            value = raw::default_of(name);
        }
        parse(value).unwrap_or_else(|why| {
            let meanwhile = if members::WITHOUT_DEFAULT.contains(&name) {
                "members' hits wait in the store"
            } else {
                "the default is used"
            };
            self.problems.push(format!(
                "tally.{name} {why}, not {}; {meanwhile}",
                quoted(value.as_bytes())
            ));
            parse(raw::default_of(name)).expect("every default is valid")
        })
    }

    /// For a value that may hold a password, and so is never repeated.
    fn read_secret<T>(&mut self, name: &str, parse: impl Fn(&str, &str) -> Parsed<T>) -> Result<T> {
        let password_file = format!("{name}_password_file");
        let variable_problem = [name, &password_file]
            .into_iter()
            .find_map(|name| self.raw.variable_problem(name));
        let parsed = match variable_problem {
            Some(problem) => Err(problem),
            None => parse(self.raw.get(name), self.raw.get(&password_file))
                .map_err(|why| format!("tally.{name} {why}")),
        };
        parsed.map_err(|problem| {
            self.problems.push(problem.clone());
            Error::Setting(problem)
        })
    }
}

/// The database of a URL in which only the login lacks a variable. Its store keeps its name, so that what is recorded
/// meanwhile is flushed by any process that has the variable.
fn located(url: &str) -> Option<Database> {
    let place = url.rsplit('@').next()?;
    Database::parse(url, "")
        .ok()
        .filter(|_| !place.contains("${"))
}

impl Settings {
    pub fn new(mut raw: Raw) -> Self {
        let mut problems = Vec::new();
        let config = raw.apply_config(&mut problems);
        let mut reader = Reader {
            raw: &raw,
            problems,
        };
        let database = config
            .clone()
            .and(reader.read_secret("database", Database::parse));
        let dir = reader.read("dir", path);
        let dir_is_private = dir.is_none() && !Path::new(SHARED_DIR).is_dir();
        let private = || format!("/var/tmp/tally-{}", rustix::process::geteuid().as_raw());
        let alert_email = reader.read("alert_email", recipients);
        let unreadable = || {
            if let Some(database) = located(raw.get("database")).filter(|_| config.is_ok()) {
                return database.site_name();
            }
            format!(
                "{UNSET}{}",
                digest(raw.get(if config.is_ok() { "database" } else { "config" }))
            )
        };
        Self {
            site: reader.read("site", site_name).unwrap_or_else(|| {
                database
                    .as_ref()
                    .map_or_else(|_| unreadable(), Database::site_name)
            }),
            database,
            dir: dir.unwrap_or_else(|| {
                if dir_is_private {
                    private().into()
                } else {
                    SHARED_DIR.into()
                }
            }),
            dir_is_private,
            max_size: reader.read("max_size", size),
            auto_flush: reader.read("auto_flush", |text| count(text, "seconds")),
            busy_load: reader.read("busy_load", load),
            keep_days: reader.read("keep_days", |text| count(text, "days")),
            fail_open: reader.read("fail_open", switch),
            cluster: reader.read("cluster", switch),
            testing: (
                reader.read("legacy_names", switch),
                reader.read("testing", switch),
            )
                .1,
            smtp: reader.read_secret("smtp", Smtp::parse),
            mail_from: reader.read("mail_from", sender),
            admin_email: reader.read("admin_email", recipients),
            members: Members::read(&mut reader),
            expiry: Expiry {
                hosts: reader.read("expiry_hosts", |text| items(text).map(host).collect()),
                owner_domains: reader.read("expiry_owner_domains", |text| {
                    items(text).map(domain).collect()
                }),
                exclude: reader.read("expiry_exclude", |text| {
                    Ok(items(text).map(path_prefix).collect())
                }),
                webmaster: Some(reader.read("expiry_webmaster", recipients))
                    .filter(|list| !list.is_empty())
                    .unwrap_or_else(|| alert_email.clone()),
                clear_by_owner: reader.read("expiry_clear", clear_mode),
                template: reader.read("expiry_template", path),
            },
            alert_email,
            problems: reader.problems,
            raw,
        }
    }

    /// Every setting with its value, passwords masked.
    pub fn shown(&self) -> Vec<(String, String)> {
        let masked = |name: &str, value: &str| match name {
            "database" | "smtp" => url::masked(value),
            _ => value.to_owned(),
        };
        DEFAULTS
            .iter()
            .map(|(name, _)| (format!("tally.{name}"), masked(name, self.raw.get(name))))
            .collect()
    }

    /// What is wrong with a store in this user's stand-in for the shared folder. None for any other.
    pub fn private_dir_warning(&self) -> Option<String> {
        self.dir_is_private.then(|| {
            format!(
                "there is no {SHARED_DIR}, so the store is in {}, which is this user's alone: cron and the web server \
                 may each have a store, and under a unit with PrivateTmp it is deleted at each restart, with any \
                 SQLite database in it; run: sudo install -d -g www-data -m 3771 {SHARED_DIR}",
                self.dir.display()
            )
        })
    }

    /// How long a figure from the database is shown before it is read again.
    pub fn flush_interval(&self) -> i64 {
        if self.auto_flush == 0 {
            60
        } else {
            self.auto_flush
        }
    }
}
