//! The code keeps to the map in `docs/architecture.md`.
#![cfg(test)]

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// The modules, from the top of the map down.
fn map() -> Vec<&'static str> {
    let page = include_str!("../../docs/architecture.md");
    let section = page.split("\n## ").find(|section| section.starts_with("The map")).unwrap();
    section.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect()
}

/// The modules that `code` names after `crate::`, alone or in braces.
fn modules_used_by(code: &str) -> Vec<&str> {
    let lists = code.split("crate::").skip(1).map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap(),
        None => rest.split(|it: char| !it.is_alphanumeric()).next().unwrap(),
    });
    lists.flat_map(|list| list.split(',')).map(str::trim).collect()
}

#[test]
fn a_module_imports_only_from_those_below_it() {
    let (source, map) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), map());
    let row_of = |module: &str| {
        map.iter()
            .position(|it| *it == module)
            .unwrap_or_else(|| panic!("{module} is not on the map"))
    };
    for file in WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let top = file.strip_prefix(&source).unwrap().with_extension("");
        let Some(module) = top.iter().next().and_then(|it| it.to_str()) else { continue };
        if file.extension().is_some_and(|it| it == "rs")
            && !["lib", "main", "fuzzing"].contains(&module)
        {
            for used in modules_used_by(&fs::read_to_string(&file).unwrap()) {
                assert!(row_of(used) >= row_of(module), "{} uses {used}", file.display());
            }
        }
    }
}

#[test]
fn only_the_os_module_is_compiled_differently_for_each_system() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = WalkDir::new(source).into_iter().filter_entry(|it| it.file_name() != "os");
    for file in files.map(|entry| entry.unwrap().into_path()) {
        let code = fs::read_to_string(&file).unwrap_or_default();
        // A test may need what only one system has.
        let code = code.replace("#[cfg(test)]\n#[cfg(unix)]", "");
        for line in code.lines().filter(|line| line.contains("cfg")) {
            let names_a_system = ["unix", "windows", "target_"].iter().any(|it| line.contains(it));
            assert!(!names_a_system, "{}: {line}", file.display());
        }
    }
}
