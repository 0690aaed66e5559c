//! A short, seeded run of the fuzzing: each target's seeds, mutated at random.

#[path = "../fuzz/src/lib.rs"]
mod targets;

fn mutate(name: &str, target: fn(&[u8]), rounds: u32) {
    let seed = std::env::var("TALLY_SEED")
        .ok()
        .and_then(|seed| seed.parse().ok())
        .unwrap_or(1);
    let files = std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR")))
        .expect("seeds");
    let mut seeds: Vec<_> = files
        .flatten()
        .map(|file| std::fs::read(file.path()).expect("a seed"))
        .collect();
    seeds.sort();
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..rounds {
        let mut bytes = seeds[random.usize(..seeds.len())].clone();
        for _ in 0..random.usize(..6) {
            let (donor, start) = (
                &seeds[random.usize(..seeds.len())],
                random.usize(..=bytes.len()),
            );
            let end = (start + random.usize(..4)).min(bytes.len());
            let borrowed = donor
                .iter()
                .skip(random.usize(..donor.len()))
                .take(random.usize(..12))
                .copied()
                .collect();
            bytes.splice(
                start..end,
                if random.bool() {
                    borrowed
                } else {
                    vec![random.u8(..)]
                },
            );
        }
        let outcome = std::panic::catch_unwind(|| target(&bytes));
        assert!(
            outcome.is_ok(),
            "seed {seed}: {name} failed on {}",
            bytes.escape_ascii()
        );
    }
}

macro_rules! slices {
    ($($name:ident: $rounds:expr),*) => {$(
        #[test]
        fn $name() {
            mutate(stringify!($name), targets::$name, $rounds);
        }
    )*};
}

slices!(
    address: 3000,
    client: 5000,
    date: 20_000,
    import: 1000,
    message: 500,
    page: 2000,
    session: 50_000,
    settings: 1000,
    sitemap: 10_000,
    sketch: 100,
    store: 200
);
