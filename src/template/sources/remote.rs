//! A chart or a module that is not in the user's own files, as a template names it.

use std::fmt;
use std::path::{Component, Path};

use super::versions;
use crate::model::{Code, Problem};

const GIT: &str = "git::";
const GIT_FORM: &str = "write it as git::https://HOST/REPOSITORY.git//FOLDER?ref=TAG";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Remote {
    pub name: String,
    pub address: Address,
    /// A version, a range or a git ref. Empty where the address says it all.
    pub wanted: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Address {
    Repository(String),
    /// The name that `helm repo add` has given a repository.
    Added(String),
    Registry {
        reference: String,
        is_plain_http: bool,
    },
    Archive(String),
    Git {
        url: String,
        folder: String,
    },
}

impl Remote {
    /// From the fields of a `helm` include, or those of a dependency.
    pub fn chart(chart: &str, repo: Option<&str>, version: Option<&str>, is_plain_http: bool) -> Result<Self, Problem> {
        if Self::is_git(chart) {
            if repo.is_some() || version.is_some() {
                return Err(invalid(
                    "a chart from git has no `repo` or `version`: its `ref` says which it is",
                    GIT_FORM,
                ));
            }
            return Self::git(chart);
        }
        if repo.into_iter().chain([chart]).any(|address| user_of(address).is_some()) {
            let message = "a password in a chart's address would show in the list of processes";
            let hint = "give it to `helm repo add` or `helm registry login`, and leave it out here";
            return Err(Problem::new(Code::SecretExposed, message).hint(hint));
        }
        let registry = |reference: String| Address::Registry { reference, is_plain_http };
        let mut name = last_part(chart);
        let address = match repo.map(|repo| repo.trim_end_matches('/')) {
            Some(repo) if repo.starts_with("oci://") => registry(format!("{repo}/{chart}")),
            Some(repo) => {
                name = chart;
                let alias = repo.strip_prefix('@').or(repo.strip_prefix("alias:"));
                alias.map_or(Address::Repository(repo.into()), |alias| Address::Added(alias.into()))
            }
            None if chart.starts_with("oci://") => registry(chart.into()),
            None if chart.contains("://") => Address::Archive(chart.into()),
            None => {
                let missing = || invalid(&format!("{chart} does not exist"), "for a remote chart, add its `repo`");
                if chart.starts_with(['.', '/']) {
                    return Err(missing());
                }
                let (repo, rest) = chart.split_once('/').ok_or_else(missing)?;
                name = rest;
                Address::Added(repo.into())
            }
        };
        let is_archive = matches!(address, Address::Archive(_));
        if version.is_none() && !is_archive && !chart.contains("@sha256:") {
            let hint = "without one, the same template would give other objects tomorrow";
            return Err(invalid(&format!("the chart {chart} is remote, so it needs a `version`"), hint));
        }
        let wanted = if is_archive { "" } else { version.unwrap_or_default().trim() };
        Ok(Self { name: name.into(), address, wanted: wanted.into() })
    }

    /// Also in the spelling of Helm's plugin, which then gets a hint.
    pub fn is_git(text: &str) -> bool {
        text.starts_with(GIT) || text.starts_with("git+") && text.contains("://")
    }

    pub fn git(text: &str) -> Result<Self, Problem> {
        let wrong = |what: &str| invalid(&format!("this git address {what}"), GIT_FORM);
        if user_of(text).is_some_and(|user| user.contains(':') || !text.contains("ssh://")) {
            let message = "a password in a git address would show in the list of processes";
            return Err(Problem::new(Code::SecretExposed, message).hint("leave it to git's credential helper"));
        }
        let rest = text.strip_prefix(GIT).ok_or_else(|| wrong("must begin with git::"))?;
        let (rest, reference) = rest.rsplit_once("?ref=").ok_or_else(|| wrong("needs a `ref`"))?;
        let is_unfit = |c: char| c.is_whitespace() || c.is_control() || ":*?[\\^~&".contains(c);
        if reference.is_empty() || reference.starts_with(['-', '+']) || reference.contains(is_unfit) {
            return Err(wrong("must end with one branch, tag or commit"));
        }
        let start = rest.find("://").map_or(0, |index| index + "://".len());
        let end = rest[start..].find("//").map_or(rest.len(), |index| start + index);
        let url = &rest[..end];
        let folder = rest[end..].trim_matches('/');
        let is_known = match url.split_once("://") {
            Some((scheme, _)) => ["https", "http", "ssh", "git", "file"].contains(&scheme),
            // As in git@example.com:team/charts.git.
            None => url.split_once(':').is_some_and(|(host, path)| !host.contains('/') && !path.starts_with(':')),
        };
        if !is_known || url.starts_with('-') {
            return Err(wrong("names no repository"));
        }
        if Path::new(folder).components().any(|part| part == Component::ParentDir) {
            return Err(wrong("has a folder outside its repository"));
        }
        let name = last_part(if folder.is_empty() { url } else { folder }).trim_end_matches(".git").into();
        Ok(Self { name, address: Address::Git { url: url.into(), folder: folder.into() }, wanted: reference.into() })
    }

    /// Whether it is meant to give something else tomorrow.
    pub fn is_range(&self) -> bool {
        !self.wanted.is_empty() && !versions::is_exact(&self.wanted) && !is_commit(&self.wanted)
    }

    pub fn at(&self, wanted: &str) -> Self {
        Self { wanted: wanted.into(), ..self.clone() }
    }

    /// The folder on this machine that a `file://` address names.
    pub fn local_repository(&self) -> Option<&Path> {
        let Address::Git { url, .. } = &self.address else { return None };
        url.strip_prefix("file://").map(Path::new)
    }

    /// All that tells it from another.
    pub(super) fn key(&self) -> String {
        format!("{}\n{}\n{}", self.address, self.name, self.wanted)
    }
}

/// As messages name it.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.address {
            Address::Git { .. } => write!(f, "{} from git at {}", self.name, self.wanted),
            _ => f.write_str(format!("the chart {} {}", self.name, self.wanted).trim_end()),
        }
    }
}

/// As the lock file has it.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Repository(url) | Self::Archive(url) | Self::Registry { reference: url, .. } => f.write_str(url),
            Self::Added(name) => write!(f, "@{name}"),
            Self::Git { url, folder } if folder.is_empty() => write!(f, "{GIT}{url}"),
            Self::Git { url, folder } => write!(f, "{GIT}{url}//{folder}"),
        }
    }
}

pub(super) fn is_commit(text: &str) -> bool {
    is_hex(text, 40) || is_hex(text, 64)
}

pub(super) fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// What stands before the `@` of a URL's host.
fn user_of(address: &str) -> Option<&str> {
    Some(address.split_once("://")?.1.split('/').next()?.rsplit_once('@')?.0)
}

fn last_part(address: &str) -> &str {
    let path = address.split('?').next().unwrap_or_default().trim_end_matches('/');
    let part = path.rsplit('/').next().unwrap_or_default();
    part.split("@sha256:").next().unwrap_or_default().trim_end_matches(".tgz")
}

fn invalid(message: &str, hint: &str) -> Problem {
    Problem::new(Code::InvalidTemplate, message).hint(hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_address_is_read_or_refused() {
        for (chart, repo, version, expected) in [
            ("redis", "https://a.example/x/", "^1", "redis | https://a.example/x | ^1"),
            ("redis", "oci://a.example/x", "1.0.0", "redis | oci://a.example/x/redis | 1.0.0"),
            ("redis", "alias:stable", "1", "redis | @stable | 1"),
            ("stable/redis", "", "1", "redis | @stable | 1"),
            ("oci://a.example/redis@sha256:0", "", "", "redis | oci://a.example/redis@sha256:0 | "),
            ("https://a.example/redis-1.tgz?x=a/b", "", "1", "redis-1 | https://a.example/redis-1.tgz?x=a/b | "),
            ("git::https://a.example/r.git//c/web/?ref=a/b", "", "", "web | git::https://a.example/r.git//c/web | a/b"),
            ("git::git@a.example:o/r.git?ref=v1", "", "", "r | git::git@a.example:o/r.git | v1"),
            ("git::ssh://git@a.example/r//c?ref=v1", "", "", "c | git::ssh://git@a.example/r//c | v1"),
            ("git::file:///srv/r//c?ref=v1", "", "", "c | git::file:///srv/r//c | v1"),
            ("oci://a.example/redis", "", "", "needs a `version`"),
            ("./redis", "", "1", "does not exist"),
            ("redis", "https://me:pw@a.example", "1", "a password"),
            ("git::https://token@a.example/r?ref=v1", "", "", "a password"),
            ("git::ssh://me:pw@a.example/r?ref=v1", "", "", "a password"),
            ("git+https://a.example/r@c?ref=v1", "", "", "must begin with git::"),
            ("git::https://a.example/r", "", "", "needs a `ref`"),
            ("git::https://a.example/r?ref=v1", "", "1", "no `repo` or `version`"),
            ("git::https://a.example/r?ref=--upload-pack=x", "", "", "one branch"),
            ("git::https://a.example/r?ref=a:b", "", "", "one branch"),
            ("git::ext::sh?ref=v1", "", "", "names no repository"),
            ("git::../r?ref=v1", "", "", "names no repository"),
            ("git::https://a.example/r//../x?ref=v1", "", "", "outside its repository"),
        ] {
            let given = |text: &'static str| Some(text).filter(|text| !text.is_empty());
            match Remote::chart(chart, given(repo), given(version), false) {
                Ok(Remote { name, address, wanted }) => assert_eq!(format!("{name} | {address} | {wanted}"), expected),
                Err(problem) => assert!(problem.message.contains(expected), "{chart}: {}", problem.message),
            }
        }
    }
}
