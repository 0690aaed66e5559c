//! What must hold of each parser for any input. libFuzzer drives these, and so does `tests/fuzz.rs`.

use std::sync::LazyLock;
use tally::features::expiry::document::Document;
use tally::features::expiry::{self, address, date};
use tally::features::members::session::Figures;
use tally::features::members::session::format::Session;
use tally::settings::{DEFAULTS, Raw, Settings};
use tally::store::{Fate, Kind, Opening, Store};
use tally::sys::folder::Folder;
use tally::time::UnixTime;

pub fn address(bytes: &[u8]) {
    let settings = Settings::new(
        Raw::default()
            .with("expiry_hosts", "example.org")
            .with("expiry_owner_domains", "example.org"),
    );
    let text = String::from_utf8_lossy(bytes);
    if let Some(url) =
        address::normalise(&text).filter(|url| address::permit(&settings.expiry, url).is_ok())
    {
        assert!(
            ["http://example.org/", "https://example.org/"]
                .iter()
                .any(|start| url.as_str().starts_with(start)),
            "{url}"
        );
        assert!(
            url.as_str().is_ascii() && address::normalise(url.as_str()).is_some(),
            "{url}"
        );
    }
    if let Some(owner) =
        address::usable_owner(&settings.expiry, &text).map(|owner| owner.to_string())
    {
        assert!(
            owner.ends_with("@example.org") && !owner.contains(['\r', '\n', ',']),
            "{owner}"
        );
    }
}

pub fn date(bytes: &[u8]) {
    if let date::Expiry::On(day) = date::parse(&String::from_utf8_lossy(bytes)) {
        assert_eq!(date::parse(&day.to_string()), date::Expiry::On(day));
    }
}

fn document(bytes: &[u8]) -> Document {
    let url = address::as_seen("http://example.org/").expect("an address");
    Document::of_markup(url, bytes)
}

pub fn page(bytes: &[u8]) {
    let document = document(bytes);
    let page = expiry::page::read(&document, &document.url);
    assert!(
        page.owners
            .iter()
            .chain([&page.message])
            .all(|text| !text.contains(char::is_control)),
        "{page:?}"
    );
}

pub fn session(bytes: &[u8]) {
    let Ok(session) = Session::parse(bytes) else {
        return;
    };
    for keys in ["memberid,timestamp,hits", "a/memberid,timestamp,a/hits"] {
        let names = Settings::new(Raw::default().with("session_keys", keys)).members;
        let Ok(Some(_)) = Figures::read(&session.entries(), &names) else {
            continue;
        };
        let zeroed = session.zeroed(&names.session_keys[2], 1 << 30);
        assert!(zeroed.len() >= bytes.len());
        let again = Session::parse(&zeroed).expect("a zeroed session can be read");
        let figures = Figures::read(&again.entries(), &names).expect("and so can its figures");
        let figures = figures.expect("it is still a member's");
        assert_eq!((figures.hits, figures.receipt), (0, Some(1 << 30)));
    }
}

pub fn settings(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let names = DEFAULTS
        .iter()
        .map(|default| default.0)
        .filter(|name| *name != "config");
    let settings = Settings::new(names.fold(Raw::default(), |raw, name| raw.with(name, &text)));
    assert!(
        !settings.site.contains('/')
            && !settings.members.table.contains('`')
            && settings.shown().len() == DEFAULTS.len()
    );
    let secret = Settings::new(
        Raw::default().with("database", format!("mysql://ann:\u{1f511}{text}@db/shop")),
    );
    let shows_key = |settings: Settings| {
        format!("{:?}{:?}", settings.shown(), settings.problems).contains('\u{1f511}')
    };
    assert!(!shows_key(secret));
    let file = tempfile::NamedTempFile::new_in("/dev/shm").expect("a file");
    let line = "\ntally.database = \"mysql://ann:\u{1f511}@db/shop\"\n";
    std::fs::write(&file, [text.replace('\u{1f511}', ""), line.into()].concat()).expect("its text");
    assert!(!shows_key(Settings::new(
        Raw::default().with("config", file.path().display())
    )));
}

pub fn sitemap(bytes: &[u8]) {
    let document = document(bytes);
    if let Ok(Some(sitemap)) = expiry::sitemap::read(&document.text, &document.url) {
        assert!(sitemap.addresses.len() <= bytes.len() / 2);
        assert!(sitemap.addresses.iter().all(|address| !address.is_empty()));
    }
}

const DELTAS: Kind = Kind::numbered(2);
const OTHERS: Kind = Kind::numbered(3);

fn open(folder: &tempfile::TempDir) -> tally::error::Result<Store> {
    Store::open(
        &Folder::create(folder.path())?,
        Opening {
            max_bytes: 4 << 20,
            kinds: &[],
            create_for: Some("fuzz"),
        },
    )
}

/// Inserts, changes and removes records of a few shards, so that most of a patch lands on pages in use.
fn exercise(store: &Store) {
    for number in 0..120u8 {
        let (bytes, kind) = ([number; 9], [DELTAS, OTHERS][usize::from(number % 2)]);
        let (key, fate) = (
            store.key(&bytes),
            if number % 3 == 0 {
                Fate::Lapses(UnixTime(1))
            } else {
                Fate::Kept
            },
        );
        let _ = store.step(usize::from(number % 3), |step| {
            match step.find(kind, key, 0)? {
                Some(_) if number % 4 == 0 => step.remove_all(kind, key),
                _ => step
                    .replace(kind, key, 0, fate, &vec![1; usize::from(number)])
                    .map(drop),
            }
        });
    }
}

/// The input is a list of patches to a sound store: a page, a word, a byte in it and a value.
pub fn store(bytes: &[u8]) {
    let scratch = || tempfile::tempdir_in("/dev/shm").expect("a folder");
    static SOUND: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = tempfile::tempdir().expect("a folder");
        exercise(&open(&folder).expect("a new store"));
        std::fs::read(folder.path().join("store")).expect("its file")
    });
    let (folder, (early, late)) = (scratch(), bytes.split_at(bytes.len() / 10 * 5));
    let path = folder.path().join("store");
    let patch = |patches: &[u8]| {
        let file = std::fs::File::options()
            .write(true)
            .open(&path)
            .expect("the file");
        for &[page, high, low, _, value] in patches.as_chunks().0 {
            let page = u64::from(if page % 32 < 5 {
                page % 32
            } else {
                page % 32 + 61
            });
            let place = page * 4096 + u64::from(u16::from_be_bytes([high, low]) % 4096);
            std::os::unix::fs::FileExt::write_all_at(&file, &[value], place).expect("a patch");
        }
    };
    std::fs::write(&path, &*SOUND).expect("a copy");
    patch(early);
    let Ok(store) = open(&folder) else { return };
    store.tidy(); // A copy is rebuilt when it is opened, so the rest of the damage comes after that.
    patch(late);
    exercise(&store);
    let _ = (store.entries(DELTAS), store.tidy(), store.verify());
    store.repair().expect("any store can be repaired");
    assert_eq!(store.verify().expect("a verdict").1, Vec::<String>::new());
}
