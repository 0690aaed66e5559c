//! Reads Tally's settings from PHP.

use super::names;
use super::php::{ini, ini_text};
use crate::settings::{Raw, Settings};

/// The values that PHP has now, which include those of a pool or a virtual host.
pub fn of_php_ini() -> Raw {
    Raw::read(ini::tally_setting)
}

/// Applies the file that `tally.config` names, and checks the result.
pub fn parse(raw: Raw) -> Settings {
    let mut settings = Settings::new(raw.with_its_file(ini_text::parse));
    settings.problems.extend(names::problem(&settings.raw));
    settings
}
