//! The manual stays short, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::repository;

fn pages() -> Vec<PathBuf> {
    let docs = glob::glob(&repository("docs/**/*.md").to_string_lossy()).unwrap().map(Result::unwrap);
    docs.chain(["README.md", "CHANGELOG.md"].map(repository)).collect()
}

/// As GitHub makes them of the headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings =
        text.lines().filter_map(|line| line.strip_prefix('#')).map(|line| line.trim_start_matches('#').trim());
    headings
        .map(|heading| heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-"))
        .collect()
}

#[test]
fn it_has_fewer_than_30_000_words() {
    let words: usize = pages().iter().map(|page| fs::read_to_string(page).unwrap().split_whitespace().count()).sum();
    assert!((10_000..30_000).contains(&words), "{words} words: state a rule once in place of its cases");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let mut broken = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name("").join(&found[1]) };
            if !target.exists()
                || found.get(2).is_some_and(|anchor| !anchors(&target).contains(&anchor.as_str().into()))
            {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
