//! Imports only go down. `docs/architecture.md` says what each layer holds.

use std::fs;
use std::path::{Path, PathBuf};

const RUNTIME: &str = "base value memory typing run vector chunk encoding pipeline driver key aggregate table source \
    files operator sink exchange cluster query rules private macros";
const OPERATORS: &str =
    "filter keyed collect limit repeat unnest project memoize store group numbering join sort window";
const MACROS: &str = "tokens derive literals parse plan resolve rewrite stages pipelines emit";

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|extension| *extension == "rs").map(|_| path.to_owned())),
    }
}

/// The modules that a line names, each from the root of the crate. `module` is that of the line.
fn imports<'a>(line: &'a str, module: &[&'a str]) -> Vec<Vec<&'a str>> {
    let words = line.split(|character: char| !(character.is_alphanumeric() || "_:$!".contains(character)));
    let resolve = |path: &'a str| {
        let (segments, parents) = (Vec::from_iter(path.split("::")), path.matches("super::").count());
        match segments[..] {
            ["crate", _, ..] => Some(segments[1..].to_vec()),
            ["super", _, ..] => Some([&module[..module.len() - parents], &segments[parents..]].concat()),
            _ => None,
        }
    };
    words.filter_map(resolve).collect()
}

/// What the layers inside the module `parent` import that they must not.
fn offences(source: &str, parent: &[&str], layers: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(source);
    let (layers, mut found) = (Vec::from_iter(layers.split_whitespace()), Vec::new());
    for file in files(&root.join(parent.join("/"))) {
        let (name, text) = (file.strip_prefix(&root).unwrap().with_extension(""), fs::read_to_string(&file).unwrap());
        let mut module = Vec::from_iter(name.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod"));
        let Some(&own) = module.get(parent.len()).filter(|own| !["lib", "tests"].contains(own)) else { continue };
        let height = layers.iter().position(|layer| *layer == own).unwrap_or_else(|| panic!("`{own}` is in no layer"));
        for (number, line) in text.lines().enumerate().filter(|(_, line)| !line.trim_start().starts_with("//")) {
            module.extend((line == "mod tests {").then_some("tests"));
            // An exported macro has no other path than the one from the root.
            let is_allowed = |path: &Vec<&str>| match path.strip_prefix(parent) {
                Some([layer, ..]) => {
                    layers[..=height].contains(layer) || layer.starts_with("__") || layer.ends_with('!')
                }
                _ => true,
            };
            if !imports(line, &module).iter().all(is_allowed) {
                found.push(format!("{source}/{}.rs:{}: {}", name.display(), number + 1, line.trim()));
            }
        }
    }
    found
}

#[test]
fn imports_only_go_down() {
    let found = [
        offences("runtime/src", &[], RUNTIME),
        offences("runtime/src", &["operator"], OPERATORS),
        offences("query-macros/src", &[], MACROS),
    ];
    assert!(found.concat().is_empty(), "these go up, or through `lib.rs`:\n{}", found.concat().join("\n"));
}

#[test]
fn an_import_that_goes_up_is_named() {
    let found = offences("runtime/src", &[], &RUNTIME.replace("pipeline driver", "driver pipeline"));
    assert!(found.iter().any(|line| line.contains("driver/worker.rs") && line.contains("use crate::pipeline::")));
}
