//! A command as the debug log may show it.

use std::ffi::OsString;

use crate::model::Secrets;
use crate::model::words::shell_word;

pub fn command_line(program: &str, arguments: &[OsString], secrets: &Secrets) -> String {
    let mut words = vec![shell_word(program)];
    for argument in arguments {
        // Secrets go first: one that has been cut or quoted is no longer recognised.
        let masked = secrets.hide_variables(&argument.to_string_lossy());
        words.push(shell_word(&shorten_url(&masked)));
    }
    words.join(" ")
}

/// Leaves only the host of a URL: repositories take tokens in the user name, the path and the query.
fn shorten_url(argument: &str) -> String {
    let Some((scheme, rest)) = argument.split_once("://") else { return argument.into() };
    let (authority, path) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // A password with a `/` in it makes its first half look like the host. A digest is no such case.
    if path.replace("@sha256:", "").contains('@') {
        return format!("{scheme}://...");
    }
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    format!("{scheme}://{host}{}", if path.is_empty() { "" } else { "/..." })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_quoted_and_hold_no_credential() {
        let mut secrets = Secrets::default();
        secrets.add_variable("it's secret");
        for (argument, shown) in [
            ("./my chart", "'./my chart'"),
            ("./it's secret", "'./(secret)'"),
            ("--repo=https://example.com", "--repo=https://example.com"),
            ("--repo=https://me:token@example.com:8443", "--repo=https://example.com:8443"),
            ("--repo=https://me:to/ken@example.com", "--repo=https://..."),
            ("--repo=https://example.com/token/charts", "--repo=https://example.com/..."),
            ("--repo=https://example.com?key=token", "--repo=https://example.com/..."),
            ("oci://example.com/app@sha256:0", "oci://example.com/..."),
        ] {
            assert_eq!(command_line("helm", &[argument.into()], &secrets), format!("helm {shown}"));
        }
    }
}
