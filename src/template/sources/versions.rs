//! Versions and ranges, as Helm reads them. Helm itself chooses among those of a repository; this tells whether a
//! version that is at hand will do.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;
use semver::{Prerelease, Version};

static BOUND: LazyLock<Regex> = LazyLock::new(|| {
    let part = r"(\d+|[xX*])";
    let pattern = format!(
        r"^(!=|>=|=>|<=|=<|~>|[=<>~^])?\s*v?{part}(?:\.{part})?(?:\.{part})?(?:-([\w.-]+))?(?:\+[\w.-]+)?[\s,]*"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// One comparison of a range.
struct Bound<'a> {
    operator: &'a str,
    /// With zeros for the parts that are left open.
    version: Version,
    /// How many of its three parts are given.
    parts: usize,
}

/// Whether it names one version. To Helm, `1.2` is a range.
pub fn is_exact(wanted: &str) -> bool {
    matches!(bounds(wanted).as_deref(), Some([Bound { operator: "" | "=", parts: 3, .. }]))
}

pub fn parse(version: &str) -> Option<Version> {
    let [Bound { operator: "", version, parts: 1.. }] = &bounds(version)?[..] else { return None };
    Some(version.clone())
}

pub fn is_newer(version: &str, than: &str) -> bool {
    parse(version).zip(parse(than)).map_or(version != than, |(version, than)| version > than)
}

pub fn satisfies(version: &str, range: &str) -> bool {
    if version == range {
        return true;
    }
    let Some(version) = parse(version) else { return false };
    range.split("||").filter_map(bounds).any(|bounds| {
        let allows_prerelease = bounds.iter().any(|bound| !bound.version.pre.is_empty());
        (version.pre.is_empty() || allows_prerelease) && bounds.iter().all(|bound| bound.admits(&version))
    })
}

/// `None` if it is no range.
fn bounds(text: &str) -> Option<Vec<Bound<'_>>> {
    if let Some((low, high)) = text.split_once(" - ") {
        let end = |text, operator| Some(Bound { operator, ..bounds(text)?.pop()? });
        return Some(vec![end(low, ">=")?, end(high, "<=")?]);
    }
    let mut rest = text.trim();
    let mut bounds = Vec::new();
    while !rest.is_empty() {
        let found = BOUND.captures(rest)?;
        let numbers = Vec::from_iter((2..5).map_while(|group| found.get(group)?.as_str().parse::<u64>().ok()));
        let number = |index: usize| numbers.get(index).copied().unwrap_or(0);
        let pre = Prerelease::new(found.get(5).map_or("", |it| it.as_str())).ok()?;
        let version = Version { pre, ..Version::new(number(0), number(1), number(2)) };
        bounds.push(Bound { operator: found.get(1).map_or("", |it| it.as_str()), version, parts: numbers.len() });
        rest = &rest[found[0].len()..];
    }
    (!bounds.is_empty()).then_some(bounds)
}

impl Bound<'_> {
    fn admits(&self, version: &Version) -> bool {
        let [own, other] = [&self.version, version].map(|it| [it.major, it.minor, it.patch]);
        let shares = |parts: usize| *version >= self.version && own[..parts] == other[..parts];
        // Against all the versions that the open parts stand for.
        let order =
            if self.parts == 3 { version.cmp(&self.version) } else { other[..self.parts].cmp(&own[..self.parts]) };
        match self.operator {
            "!=" => order != Ordering::Equal,
            ">" => order == Ordering::Greater,
            "<" => *version < self.version,
            ">=" | "=>" => *version >= self.version,
            "<=" | "=<" => order != Ordering::Greater,
            "~" | "~>" => shares(self.parts.min(2)),
            "^" => shares(own[..self.parts].iter().position(|part| *part > 0).map_or(self.parts, |index| index + 1)),
            _ => order == Ordering::Equal && shares(self.parts),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_version_is_exact() {
        for wanted in ["1.2.3", "v1.2.3", "=1.2.3", "1.2.3-rc.1", "1.2.3+up4"] {
            assert!(is_exact(wanted), "{wanted}");
        }
        for wanted in ["1.2", "1", "1.2.x", "^1.2.3", "~1.2.3", ">=1.2.3", "1.2.3 || 1.2.4", "*", "", "main", "1.2.3.4"]
        {
            assert!(!is_exact(wanted), "{wanted}");
        }
    }

    #[test]
    fn versions_are_ordered_by_their_numbers() {
        for (version, than, expected) in [
            ("1.10.0", "v1.9.0", true),
            ("1.0.0", "1.0.0-rc.1", true),
            ("v1.0.0", "1.0.0", false),
            ("1.0.0", "2.0.0-0", false),
        ] {
            assert_eq!(is_newer(version, than), expected, "{version} {than}");
        }
    }
}
