//! The settings that an application gives to `tally_configure()`, and how they join the server's.

use super::raw::{Raw, Source, first_word, names};
use super::spelling::nearest_name;
use super::values::switch;
use crate::error::{Error, Result, quoted};
use std::rc::Rc;

/// Which store and tables a site has.
pub(super) const PLACE: [&str; 3] = ["site", "database", "table_prefix"];
pub(super) const MEMBERS: [&str; 3] = ["members_table", "members_id_column", "members_seen_column"];
/// These delete rows, which in a shared embedded database may be another site's.
pub(super) const RETENTION: [&str; 2] = ["keep_days", "keep_totals"];
/// These name files, or bear on all of the server's sites.
const SERVERS_ALONE: [&str; 8] = [
    "dir",
    "config",
    "max_size",
    "testing",
    "legacy_names",
    "database_password_file",
    "smtp_password_file",
    "expiry_template",
];
/// Begins the `database` of an integration whose application has one that Tally cannot use. What that is follows.
const UNUSABLE: &str = "unusable:";
const MAX_VALUE_BYTES: usize = 16 << 10;

type Pair = (&'static str, String);

/// Each name once, and None for no names. Copies share the list, so a page makes and compares them at no cost.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Supplied(Option<Rc<Vec<Pair>>>);

impl Supplied {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn pairs(&self) -> impl Iterator<Item = &Pair> {
        self.0.iter().flat_map(|pairs| pairs.iter())
    }

    /// The setting of this name, if an application may supply it.
    pub fn setting(name: &[u8]) -> Result<&'static str> {
        match names().find(|known| known.as_bytes() == name) {
            Some(name) if SERVERS_ALONE.contains(&name) => Err(Error::Argument(format!(
                "$settings cannot have \"{name}\"; set tally.{name} in php.ini or the environment"
            ))),
            Some(name) => Ok(name),
            None => Err(unknown(&String::from_utf8_lossy(name))),
        }
    }

    /// None takes back what an earlier call has given.
    pub fn set(&mut self, name: &'static str, text: Option<String>) -> Result<()> {
        if text
            .as_ref()
            .is_some_and(|text| text.len() > MAX_VALUE_BYTES)
        {
            let message = format!("$settings[\"{name}\"] must have at most 16,384 bytes");
            return Err(Error::Argument(message));
        }
        let mut pairs = Rc::unwrap_or_clone(self.0.take().unwrap_or_default());
        pairs.retain(|(other, _)| *other != name);
        pairs.extend(text.map(|text| (name, text)));
        self.0 = (!pairs.is_empty()).then(|| pairs.into());
        Ok(())
    }

    /// What a call that gives this `site` adds its settings to. Nothing of one site carries over to another.
    pub fn kept_for(&self, site: Option<&str>) -> Self {
        match (self.get("site"), site) {
            (Some(earlier), Some(later)) if earlier != later => Self::default(),
            _ => self.clone(),
        }
    }

    fn get(&self, name: &str) -> Option<&str> {
        let (_, text) = self.pairs().find(|(other, _)| *other == name)?;
        Some(text)
    }
}

fn unknown(name: &str) -> Error {
    let name = first_word(name);
    let advice = match nearest_name(name.trim_start_matches("tally."), names()) {
        Some(nearest) => format!("did you mean \"{nearest}\"?"),
        None => "`php --ri tally` lists them".into(),
    };
    let name = quoted(name.as_bytes());
    Error::Argument(format!(
        "$settings has {name}, which is no setting; {advice}"
    ))
}

impl Raw {
    /// Takes the application's word for each setting that the server has not given.
    pub fn or_supplied(mut self, supplied: &Supplied) -> Self {
        self.application = supplied.get("site").map(String::from);
        let database = supplied.get("database");
        let unusable = database.and_then(|text| text.strip_prefix(UNUSABLE));
        // A file that cannot be read may name a database.
        let has_own = self.source("database") == Source::Server || self.file_problems.is_err();
        // A site and a prefix that come with a database are meant for that one.
        let keeps_place = database.is_some() && (has_own || unusable.is_some());
        if !has_own {
            self.unusable_database = unusable.map(String::from);
        }
        // So is a sender that comes with a mail server.
        let keeps_sender = supplied.get("smtp").is_some() && self.source("smtp") == Source::Server;
        // A server that has turned sharing on for its own database has chosen where limits are kept.
        let keeps_limits = has_own && switch(self.get("cluster")) == Ok(true);
        for (name, text) in supplied.pairs() {
            let is_kept = match *name {
                "mail_from" => keeps_sender,
                "cluster_store" => keeps_limits,
                _ => keeps_place && PLACE.contains(name),
            };
            if self.source(name) == Source::Default && !is_kept {
                self.set(name, text.clone(), Source::Application);
            }
        }
        // Other applications with such a database share the embedded one.
        if self.unusable_database.is_some() {
            self = self.without_supplied(&RETENTION);
        }
        self.without_servers_passwords()
    }

    /// The server's password is not for a host that the application has chosen.
    pub(super) fn without_servers_passwords(mut self) -> Self {
        for url in ["database", "smtp"] {
            if self.has_supplied(&[url]) {
                self.reset(&format!("{url}_password_file"));
            }
        }
        self
    }

    /// The supplied settings that give the application a store of its own, and so name that store.
    pub(super) fn own_stores_settings(&self) -> Vec<&'static str> {
        let mut names = Vec::from(PLACE);
        // Applications that share the server's database must not flush each other's members.
        if self.source("database") == Source::Server {
            names.extend(MEMBERS);
        }
        names.retain(|name| self.has_supplied(&[name]));
        names
    }

    pub fn has_supplied(&self, names: &[&str]) -> bool {
        let is_supplied = |name: &&str| self.source(name) == Source::Application;
        names.iter().any(is_supplied)
    }

    pub fn has_any_supplied(&self) -> bool {
        names().any(|name| self.source(name) == Source::Application)
    }

    /// As if the application had not given these.
    pub fn without_supplied(mut self, names: &[&str]) -> Self {
        for name in names {
            if self.has_supplied(&[name]) {
                self.reset(name);
            }
        }
        self
    }

    pub(super) fn problem_of_unusable_database(&self) -> Option<String> {
        let what = quoted(self.unusable_database.as_ref()?.as_bytes());
        Some(format!(
            "Tally cannot use the application's database, {what}, so it keeps its data in the embedded SQLite; to \
             keep it elsewhere, set tally.database to a MySQL or PostgreSQL"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    const URL: &str = "mysql://ann:one@db/shop";

    fn supplied(settings: &[(&'static str, &str)]) -> Supplied {
        let mut supplied = Supplied::default();
        for (name, text) in settings {
            supplied.set(name, Some(text.to_string())).unwrap();
        }
        supplied
    }

    fn store_of(server: Raw, settings: &[(&'static str, &str)]) -> String {
        Settings::new(server.or_supplied(&supplied(settings))).site
    }

    #[test]
    fn a_store_is_named_by_site_database_and_prefix_together() {
        let name = |settings| store_of(Raw::default(), settings);
        let shop = name(&[("site", "shop"), ("database", URL)]);
        assert_eq!(shop, "shop-8313164b60210357", "the same in every release");
        let other_login = [
            ("site", "shop"),
            ("database", "mysql://bob:two@db:3306/shop"),
        ];
        assert_eq!(name(&other_login), shop);

        let names = std::collections::HashSet::from([
            shop,
            name(&[("site", "blog"), ("database", URL)]),
            name(&[("site", "shop"), ("database", "mysql://ann:one@evil/shop")]),
            name(&[("site", "shop"), ("database", URL), ("table_prefix", "a_")]),
            name(&[("site", "shop")]),
            name(&[("site", "default")]),
            store_of(Raw::default(), &[]),
            store_of(Raw::default().with("site", "shop"), &[]),
            store_of(Raw::default().with("database", URL), &[]),
        ]);
        assert_eq!(names.len(), 9);
    }

    #[test]
    fn a_site_and_a_prefix_go_with_the_database_that_they_came_with() {
        let server = || Raw::default().with("database", "mysql://root@db/all");
        let own = store_of(server(), &[]);
        let place = [("site", "shop"), ("table_prefix", "a_"), ("database", URL)];
        assert_eq!(store_of(server(), &place), own);
        assert_ne!(store_of(server(), &place[..2]), own);

        let unusable = supplied(&[("site", "shop"), ("database", "unusable:sqlsrv")]);
        let settings = Settings::new(Raw::default().or_supplied(&unusable));
        assert_eq!(settings.site, "default");
        assert!(settings.problems[0].contains("\"sqlsrv\""));
        assert_eq!(
            Settings::new(server().or_supplied(&unusable)).problems,
            [""; 0]
        );
    }

    #[test]
    fn limits_stay_in_a_database_that_the_server_has_shared_them_in() {
        let redis = supplied(&[("cluster_store", "redis://cache")]);
        for (cluster, store) in [("1", ""), ("auto", "redis://cache")] {
            let server = Raw::default().with("database", URL);
            let raw = server.with("cluster", cluster).or_supplied(&redis);
            assert_eq!(raw.get("cluster_store"), store);
        }
    }

    #[test]
    fn the_servers_password_file_is_not_sent_to_an_applications_server() {
        let server = Raw::default().with("smtp_password_file", "/etc/hostname");
        let raw = server.or_supplied(&supplied(&[("smtp", "smtp://ann:own@mail")]));
        let smtp = Settings::new(raw).smtp.unwrap().unwrap();
        assert_eq!(smtp.login.password().unwrap(), "own");
    }
}
