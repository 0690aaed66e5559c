//! Compiles the C half of the binding against the headers of the PHP that `PHP_CONFIG` names.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    #[cfg(feature = "php")]
    compile_glue();
}

#[cfg(feature = "php")]
fn compile_glue() {
    println!("cargo:rerun-if-changed=src/ext/c");
    println!("cargo:rerun-if-env-changed=PHP_CONFIG");
    let php_config = std::env::var("PHP_CONFIG").unwrap_or_else(|_| "php-config".into());
    let includes = std::process::Command::new(&php_config)
        .arg("--includes")
        .output();
    let includes = includes.unwrap_or_else(|cause| {
        panic!("cannot run {php_config} ({cause}); install php-dev, or set PHP_CONFIG")
    });
    let mut build = cc::Build::new();
    for include in String::from_utf8_lossy(&includes.stdout).split_whitespace() {
        build
            .flag("-isystem")
            .flag(include.trim_start_matches("-I"));
    }
    build
        .files(
            [
                "engine", "classes", "takeover", "request", "response", "zone", "mail",
            ]
            .map(|name| format!("src/ext/c/{name}.c")),
        )
        .define("_GNU_SOURCE", None)
        .flag("-fvisibility=hidden")
        .flag("-Wno-unused-parameter")
        .compile("glue");
}
