//! A feature from outside the crate is flushed, read, checked and operated, with no edit to the core.

#![allow(clippy::unwrap_used)]

mod downloads;

use tally::data::Data;
use tally::db::WaitBudget;
use tally::declaration::{Context, Feature, Features, Given};
use tally::error::{Error, Result};
use tally::operate::health::{self, Caller};
use tally::operate::{self, features_and, run_operation};
use tally::settings::{Raw, Settings};
use tally::site::{Runtime, Site, Worker};
use tally::store::KindInfo;
use tally::time::Seconds;

/// What the PHP binding would hold.
struct Program {
    worker: Worker,
    features: Features,
    _folder: tempfile::TempDir,
}

impl Program {
    fn new() -> Self {
        let features = features_and(&[&downloads::FEATURE]).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings::new(Raw::default().with("dir", folder.path().display()));
        let runtime = Runtime {
            kinds: features.kinds(),
            log: |line| eprintln!("{line}"),
            is_log_heard: || true,
            utc_offset: |_| Seconds::ZERO,
            sendmail: String::new,
            is_web: false,
        };
        Self {
            worker: Worker::new(settings, runtime),
            features,
            _folder: folder,
        }
    }

    fn run(&mut self, name: &str, arguments: &[Given]) -> Result<Data> {
        let mut context = Context {
            worker: &mut self.worker,
            features: &self.features,
        };
        run_operation(&mut context, name, arguments.to_vec())
    }

    fn download(&mut self, bytes: i64) {
        self.run("download", &[Given::Bytes(b"a.zip"), Given::Int(bytes)])
            .unwrap();
    }

    fn site(&mut self) -> (&Site, &Features) {
        (self.worker.site().unwrap(), &self.features)
    }
}

#[test]
fn its_deltas_are_flushed_to_its_table_and_read_with_it() {
    let mut program = Program::new();
    program.download(100);
    program.download(20);

    let (site, features) = program.site();
    operate::flush(site, features).unwrap();
    let sql = "SELECT `count` FROM `tally_downloads`";
    let flushed = site.database(WaitBudget::Full, |db| db.number(sql, Vec::new()));
    assert_eq!(flushed, Ok(120));
    assert!(site.store.copies(downloads::DOWNLOADS).unwrap().is_empty());

    program.download(3);
    let total = program.run("downloaded", &[Given::Bytes(b"a.zip")]);
    assert_eq!(total, Ok(Data::Int(123)));
}

#[test]
fn its_health_is_part_of_the_site_s() {
    let mut program = Program::new();
    program.download(0);
    let (site, features) = program.site();
    let findings = health::examine(site, features, Caller::Housekeeping);
    let faults = findings.faults();
    let own = faults
        .iter()
        .find(|fault| fault.topic.subject == "downloads");
    assert_eq!(own.unwrap().message, "1 downloads had no bytes");
}

#[test]
fn its_operations_refuse_an_argument_of_the_wrong_type() {
    let outcome = Program::new().run("download", &[Given::Bytes(b"a.zip"), Given::Bytes(b"many")]);
    assert!(matches!(outcome, Err(Error::Argument(why)) if why.contains("bytes")));
}

#[test]
fn a_second_feature_that_takes_its_kind_is_refused_by_name() {
    static UPLOADS: Feature = Feature {
        kinds: &[KindInfo::of_deltas(downloads::DOWNLOADS, "uploads")],
        ..Feature::named("uploads")
    };
    let error = features_and(&[&downloads::FEATURE, &UPLOADS])
        .err()
        .unwrap();
    let message = error.to_string();
    assert!(
        message.contains("downloads and uploads both declare kind 43"),
        "{message}"
    );
}
