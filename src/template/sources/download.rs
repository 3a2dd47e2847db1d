//! A released manifest, by its URL and its hash. curl knows the machine's proxies and certificate authorities.

use std::ffi::OsString;
use std::net::IpAddr;

use http::Uri;

use super::remote::is_hex;
use crate::model::{Code, Problem, Secrets, digest};
use crate::template::field::Field;
use crate::template::masked::Masked;
use crate::template::program;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Download {
    pub url: String,
    pub(super) sha256: String,
    is_loopback: bool,
}

impl Download {
    /// `include` has a `url`, and `masked` is its redacted copy.
    pub fn read(include: Field, url: Field, masked: Option<&Masked>) -> Option<Self> {
        let refuse = |field: Field, code, message: &str, hint: &str| {
            field.or_report(Err(Problem::new(code, message).hint(hint)))
        };
        if masked.is_some_and(|it| it.value["url"] != url.node.to_value()) {
            let message = "a secret in `url` would show in the list of processes";
            return refuse(url, Code::SecretExposed, message, "download the file, and include it with `path`");
        }
        let uri = url.text()?.parse::<Uri>().unwrap_or_default();
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let is_loopback = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        if uri.scheme_str() != Some("https") && !(is_loopback && uri.scheme_str() == Some("http")) {
            return refuse(url, Code::InvalidTemplate, "`url` must be an https:// address", "for a file, use `path`");
        }
        if uri.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            let message = "a password in a URL would show in the list of processes";
            return refuse(url, Code::SecretExposed, message, "download the file, and include it with `path`");
        }
        let hint =
            "it is what `curl -fL URL | sha256sum` prints; without it, the same template could give other objects";
        let Some(field) = include.get("sha256") else {
            return refuse(url, Code::InvalidTemplate, "an include with `url` needs a `sha256`", hint);
        };
        let sha256 = field.as_written().or_else(|| field.text())?.trim().trim_start_matches("sha256:").to_lowercase();
        if !is_hex(&sha256, 64) {
            return refuse(field, Code::InvalidTemplate, "`sha256` must be 64 hexadecimal digits", hint);
        }
        Some(Self { url: url.text()?.into(), sha256, is_loopback })
    }

    pub(super) fn fetch(&self, secrets: &Secrets) -> Result<Vec<u8>, Problem> {
        let Self { url, sha256, is_loopback } = self;
        // As the first argument, `--disable` keeps curl from reading `.curlrc`.
        let mut arguments = vec![
            "--disable",
            "--fail",
            "--silent",
            "--show-error",
            "--location",
            "--globoff",
            "--connect-timeout",
            "20",
        ];
        arguments.extend(if *is_loopback { ["--noproxy", "*"] } else { ["--proto-redir", "=https"] });
        let arguments = Vec::from_iter(arguments.into_iter().chain(["--url", url]).map(OsString::from));
        let bytes = program::run("curl", &arguments, "", secrets)
            .map_err(|it| it.explain("curl", &format!("download {url}")))?;
        let found = digest::of(&bytes);
        if found != *sha256 {
            let problem = Problem::new(Code::ChecksumMismatch, format!("the sha256 of {url} is {found}, not {sha256}"));
            let hint = "find out why it has changed, and read it, before you put the new hash in the template";
            return Err(problem.hint(hint));
        }
        Ok(bytes)
    }
}
