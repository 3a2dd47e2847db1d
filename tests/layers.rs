//! Holds the layers of `src`: a module uses only those below it, and no files import each other in a circle.
//!
//! It reads `use` lines and paths. A name that a `mod.rs` only passes on counts as a name of the file that defines it.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use regex::Regex;

/// From the top. Modules of one layer may use each other, but not in a circle.
const LAYERS: [&str; 14] = [
    "cli",
    "output",
    "ops",
    "foreign",
    "history",
    "sync",
    "reconcile export sandbox",
    "chart_api",
    "cluster",
    "template",
    "plan",
    "secrets",
    "health ssa kinds diff schema expr",
    "model",
];

/// A path from the root of the crate, or as it is written.
type Path = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each `use` names, by the name that it has here.
    imports: Vec<(String, Path)>,
    /// The paths and the names in the rest of the code.
    mentions: BTreeSet<Path>,
    /// Whether it is the `mod.rs` of a folder.
    is_folder: bool,
}

struct Crate(BTreeMap<Path, Module>);

impl Crate {
    /// From the name of each file under `src`, and its text. Tests may use anything, and are left out.
    fn read<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let pattern = |text| Regex::new(text).unwrap();
        let prose = pattern(r###"(?s)//[^\n]*|r##".*?"##|r#".*?"#|\br"[^"]*"|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'"###);
        let tests = pattern(r"(?ms)^#\[cfg\(test\)\]\s*mod \w+ \{$.*?^\}");
        let import = pattern(r"\buse\s+([^;<]+);");
        let mention = pattern(r"\w+(?:::\w+)*");
        let mut modules = BTreeMap::new();
        for (name, text) in files {
            let mut path = split(name.trim_end_matches(".rs"), "/");
            let is_folder = path.pop_if(|last| last == "mod").is_some();
            if path.iter().any(|part| ["main", "lib", "tests", "testing"].contains(&part.as_str())) {
                continue;
            }
            let code = prose.replace_all(text, "");
            let code = tests.replace_all(&code, "");
            let imports = import.captures_iter(&code).flat_map(|found| leaves(&found[1])).collect();
            let rest = import.replace_all(&code, "");
            let mentions = mention.find_iter(&rest).map(|found| split(found.as_str(), "::")).collect();
            modules.insert(path, Module { imports, mentions, is_folder });
        }
        Self(modules)
    }

    /// The module that defines what `path` names in the module `at`. `None` for a module itself, or another crate.
    fn resolve(&self, at: &[String], path: &[String]) -> Option<Path> {
        let (first, rest) = path.split_first()?;
        match first.as_str() {
            "crate" | "kubeplan" => return self.member(&[], rest),
            "super" => return self.member(at.split_last()?.1, rest),
            "self" => return self.member(at, rest),
            _ => {}
        }
        let child = [at, &path[..1]].concat();
        // A function may have the name of the file that it is in.
        if !rest.is_empty() && self.0.contains_key(&child) {
            return self.member(&child, rest);
        }
        let (_, imported) = self.0.get(at)?.imports.iter().find(|(name, _)| name == first)?;
        if imported[0] == *first && !self.0.contains_key(&child) {
            return None;
        }
        self.resolve(at, &[imported, rest].concat())
    }

    fn member(&self, module: &[String], path: &[String]) -> Option<Path> {
        let is_module = self.0.contains_key(&[module, path].concat());
        let is_own = !path.is_empty() && !is_module && self.0.contains_key(module);
        self.resolve(module, path).or(is_own.then(|| module.to_vec()))
    }

    /// Each module, with one that it uses. With `passed_on`, a `mod.rs` also uses what it only imports.
    fn edges(&self, passed_on: bool) -> BTreeSet<(Path, Path)> {
        let mut edges = BTreeSet::new();
        for (at, module) in &self.0 {
            let imports = module.imports.iter().map(|(_, path)| path);
            let imports = if passed_on || !module.is_folder { Vec::from_iter(imports) } else { Vec::new() };
            for used in module.mentions.iter().chain(imports).filter_map(|path| self.resolve(at, path)) {
                edges.insert((at.clone(), used));
            }
        }
        edges
    }

    fn violations(&self) -> Vec<String> {
        let layer = |path: &Path| LAYERS.iter().position(|names| names.split(' ').any(|name| name == path[0]));
        let unknown = self.0.keys().filter(|path| path.len() == 1 && layer(path).is_none());
        let mut found = Vec::from_iter(unknown.map(|path| format!("{} is in no layer", path[0])));
        let mut peers = Vec::new();
        for (user, used) in self.edges(true) {
            if layer(&user) > layer(&used) {
                found.push(format!("{} uses {}, which is above it", user.join("/"), used.join("/")));
            } else if layer(&user) == layer(&used) {
                peers.push((user[0].clone(), used[0].clone()));
            }
        }
        found.extend(circles(&peers));
        let files = self.edges(false).into_iter().map(|(user, used)| (user.join("/"), used.join("/")));
        found.extend(circles(&Vec::from_iter(files)));
        found.dedup();
        found
    }
}

fn circles(edges: &[(String, String)]) -> Vec<String> {
    let graph = DiGraphMap::<_, ()>::from_edges(edges.iter().map(|(from, to)| (from.as_str(), to.as_str())));
    let mut found = Vec::new();
    for mut circle in kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1) {
        circle.sort();
        found.push(format!("a circle: {}", circle.join(", ")));
    }
    found
}

fn split(text: &str, separator: &str) -> Path {
    text.split(separator).map(|part| part.trim().to_owned()).collect()
}

/// Each path in the tree of one `use`, with the name that it gets.
fn leaves(tree: &str) -> Vec<(String, Path)> {
    let mut found = Vec::new();
    let mut open = Vec::new();
    for piece in tree.split_inclusive(['{', ',', '}']) {
        let text = piece.trim_end_matches(['{', ',', '}']).trim();
        if piece.ends_with('{') {
            open.push(text);
        } else if !text.is_empty() {
            let (written, alias) = text.split_once(" as ").unzip();
            let mut path = split(&(open.concat() + written.unwrap_or(text)), "::");
            path.pop_if(|last| last == "self");
            found.push((alias.unwrap_or(&path[path.len() - 1]).to_owned(), path));
        }
        if piece.ends_with('}') {
            open.pop();
        }
    }
    found
}

#[test]
fn modules_depend_downwards_and_no_files_form_a_circle() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
    let mut files = Vec::new();
    for path in glob::glob(&format!("{}**/*.rs", glob::Pattern::escape(root))).unwrap().map(Result::unwrap) {
        files.push((path.strip_prefix(root).unwrap().display().to_string(), std::fs::read_to_string(&path).unwrap()));
    }
    let source = Crate::read(files.iter().map(|(name, text)| (name.as_str(), text.as_str())));
    assert!(source.edges(false).len() > files.len(), "the imports were not understood");
    let violations = source.violations();
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}

#[test]
fn each_way_to_break_the_layers_is_found() {
    const UPWARDS: &str = "plan/b uses sync, which is above it";
    const CIRCLE: &str = "a circle: plan/a, plan/b";
    for (text, expected) in [
        ("use crate::model::Id;", ""),
        ("// crate::sync::Run\nconst A: &str = \"crate::sync::Run\";", ""),
        ("#[cfg(test)]\nmod tests {\n    use crate::sync::Run;\n}", ""),
        ("use crate::sync::Run;", UPWARDS),
        ("use crate::{model::{self, Id}, sync::Run as Other};", UPWARDS),
        ("use crate::sync::*;", UPWARDS),
        ("fn f() { crate::sync::run() }", UPWARDS),
        ("use crate::sync;\nfn f() { sync::run() }", UPWARDS),
        ("use super::a::A;", CIRCLE),
        ("use super::A;", CIRCLE),
        ("use crate::plan;\nfn f(_: plan::A) {}", CIRCLE),
        ("use super::shared;", "a circle: plan, plan/a, plan/b"),
    ] {
        let source = Crate::read([
            ("model/mod.rs", "pub struct Id;"),
            ("sync/mod.rs", "pub struct Run;"),
            ("plan/mod.rs", "mod a;\nmod b;\npub use a::A;\npub use b::B;\nfn shared(_: A) {}"),
            ("plan/a.rs", "use super::B;\npub struct A(B);"),
            ("plan/b.rs", text),
        ]);
        assert_eq!(source.violations().join("\n"), expected, "{text}");
    }
    assert_eq!(Crate::read([("other.rs", "")]).violations(), ["other is in no layer"]);
    let peers = [("ssa/mod.rs", ""), ("ssa/a.rs", "use crate::diff::D;"), ("diff/mod.rs", "use crate::ssa::S;")];
    assert_eq!(Crate::read(peers).violations(), ["a circle: diff, ssa"]);
}
