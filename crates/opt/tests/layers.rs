//! Imports point only down the layers, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each may import only those before it.
const LAYERS: [&str; 13] = [
    "tables",
    "facts",
    "analysis",
    "body",
    "legality",
    "cost",
    "rewrite",
    "passes",
    "ipo",
    "editor",
    "module_passes",
    "manager",
    "inquiry",
];

/// A path from the crate's root, such as `["body", "edit"]`.
type ItemPath = Vec<String>;

/// By module, the paths that it imports.
type Imports = BTreeMap<ItemPath, Vec<ItemPath>>;

fn read_modules(folder: &Path, module: &[String], imports: &mut Imports) {
    for entry in fs::read_dir(folder).unwrap() {
        let file = entry.unwrap().path();
        let name = file.file_stem().unwrap().to_str().unwrap();
        let own = if matches!(name, "mod" | "lib") { module.to_vec() } else { [module, &[name.into()]].concat() };
        if file.is_dir() {
            read_modules(&file, &own, imports);
        } else if !own.is_empty() {
            imports.insert(own.clone(), imports_of(&fs::read_to_string(file).unwrap(), &own));
        }
    }
}

/// The paths in a module's code that start with `crate`, `super` or `self`. Unit tests do not count.
fn imports_of(source: &str, module: &[String]) -> Vec<ItemPath> {
    let lines = source.lines().take_while(|&line| line != "#[cfg(test)]");
    let code: String = lines.map(|line| line.split("//").next().unwrap().to_owned() + " ").collect();
    let mut paths = Vec::new();
    for root in ["crate::", "super::", "self::"] {
        for (start, _) in code.match_indices(root).filter(|&(start, _)| !code[..start].ends_with(':')) {
            expand(&mut &code[start..], module.to_vec(), &mut paths);
        }
    }
    paths
}

/// Reads a tree such as `a::{b, c::d}` that continues `path`.
fn expand(text: &mut &str, mut path: ItemPath, paths: &mut Vec<ItemPath>) {
    loop {
        if text.starts_with('{') {
            while !text.starts_with('}') {
                *text = text[1..].trim_start();
                expand(text, path.clone(), paths);
                *text = &text[text.find([',', '}']).unwrap()..];
            }
            *text = &text[1..];
            return;
        }
        let (name, rest) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
        match name {
            "" => return,
            "crate" => path.clear(),
            "super" => path.truncate(path.len() - 1),
            "self" => {}
            _ => path.push(name.into()),
        }
        *text = rest.strip_prefix("::").unwrap_or(rest);
        if !rest.starts_with("::") {
            return paths.push(path);
        }
    }
}

/// The module that defines an item, which its parent may export again.
fn home<'a>(imports: &'a Imports, path: &[String]) -> Option<&'a ItemPath> {
    let (module, own) = (1..=path.len()).rev().find_map(|length| imports.get_key_value(&path[..length]))?;
    let is_from_child = |other: &&ItemPath| other.starts_with(module) && other.len() > module.len() + 1;
    let source = own.iter().filter(is_from_child).find(|other| other.last() == path.get(module.len()));
    source.map_or(Some(module), |source| home(imports, source))
}

fn layer_in_optimizer(module: &ItemPath) -> usize {
    LAYERS.iter().position(|&name| name == module[0]).expect("it is in `LAYERS`")
}

fn imports_in(folder: &str) -> Imports {
    let mut imports = Imports::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &[], &mut imports);
    assert!(imports.values().any(|paths| !paths.is_empty()), "no imports were found in {folder}");
    imports
}

fn faults(imports: &Imports, layer: fn(&ItemPath) -> usize) -> Vec<String> {
    let mut faults = Vec::new();
    let mut edges = BTreeMap::<&[String], BTreeSet<&[String]>>::new();
    for (from, paths) in imports {
        for to in paths.iter().filter_map(|path| home(imports, path)) {
            if layer(to) > layer(from) {
                faults.push(format!("{} imports {}, which is above it", from.join("::"), to.join("::")));
            }
            // A module and its own children may know each other. Any other import is one between two siblings.
            if let Some(depth) = from.iter().zip(to).position(|(a, b)| a != b) {
                edges.entry(&from[..=depth]).or_default().insert(&to[..=depth]);
            }
        }
    }
    for &start in edges.keys() {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(module) = pending.pop() {
            pending.extend(edges.get(module).into_iter().flatten().filter(|&&next| reached.insert(next)));
        }
        if reached.contains(start) {
            faults.push(format!("{} is in a circle", start.join("::")));
        }
    }
    faults
}

#[test]
fn the_crate_keeps_to_its_layers() {
    assert_eq!(faults(&imports_in("src"), layer_in_optimizer), [""; 0]);
}

#[test]
fn explain_has_no_circle() {
    assert_eq!(faults(&imports_in("../explain/src"), |_| 0), [""; 0]);
}

#[test]
fn an_import_from_above_and_a_circle_through_a_parent_are_found() {
    let sources = [
        ("facts", "fn f() { crate::body::g() }"),
        ("body", ""),
        ("passes", "pub use self::b::B;"),
        ("passes::a", "use super::{B, c::{self, C,},};"),
        ("passes::b", "use crate::passes::a::A;"),
        ("passes::c", "// use super::a;"),
    ];
    let imports = sources.map(|(name, source)| {
        let module: ItemPath = name.split("::").map(String::from).collect();
        (module.clone(), imports_of(source, &module))
    });
    let expected = ["facts imports body, which is above it", "passes::a is in a circle", "passes::b is in a circle"];
    assert_eq!(faults(&imports.into(), layer_in_optimizer), expected);
}
