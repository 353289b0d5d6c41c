//! Windows gives the main thread a stack of 1 MB. This asks for the 8 MB that the others give.

fn main() {
    let target = std::env::var("TARGET").unwrap_or_default();
    if target.ends_with("windows-msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    } else if target.contains("windows-gnu") {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,8388608");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
