//! Compiles the C half of the binding against the headers of the PHP that `PHP_CONFIG` names.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    #[cfg(feature = "php")]
    compile_c();
}

#[cfg(feature = "php")]
fn compile_c() {
    const FOLDER: &str = "src/ext/c";
    println!("cargo:rerun-if-changed={FOLDER}");
    let mut sources = Vec::new();
    for file in std::fs::read_dir(FOLDER).expect("the C sources") {
        let path = file.expect("a C source").path();
        if path.extension().is_some_and(|extension| extension == "c") {
            sources.push(path);
        }
    }
    // The same sources should give the same library on any file system.
    sources.sort();

    let mut build = cc::Build::new();
    for folder in php_include_folders() {
        // As system headers, so that their warnings do not hide ours.
        build.flag("-isystem").flag(folder);
    }
    build
        .files(sources)
        .define("_GNU_SOURCE", None)
        .flag("-fvisibility=hidden")
        .flag("-Wno-unused-parameter")
        .compile("glue");
}

#[cfg(feature = "php")]
fn php_include_folders() -> Vec<String> {
    println!("cargo:rerun-if-env-changed=PHP_CONFIG");
    let php_config = std::env::var("PHP_CONFIG").unwrap_or_else(|_| "php-config".into());
    let output = std::process::Command::new(&php_config)
        .arg("--includes")
        .output()
        .unwrap_or_else(|cause| {
            panic!("cannot run {php_config} ({cause}); install php-dev, or set PHP_CONFIG")
        });
    String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .map(|flag| flag.trim_start_matches("-I").to_owned())
        .collect()
}
