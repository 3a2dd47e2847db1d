//! Which proxy, if any, leads to the server.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

use super::kubeconfig::invalid;
use crate::model::Problem;

/// `proxy-url` always applies. The environment's proxy does not apply to loopback, or to what `NO_PROXY` lists.
pub fn choose(
    server: &Uri,
    proxy_url: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Intercept>, Problem> {
    if let Some(url) = proxy_url {
        return parse("proxy-url", url, server).map(Some);
    }
    let either_case = |name: &str| variable(name).or_else(|| variable(&name.to_lowercase()));
    if is_loopback(server) || either_case("NO_PROXY").is_some_and(|list| is_listed(server, &list)) {
        return Ok(None);
    }
    let name = if server.scheme_str() == Some("http") { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    either_case(name).map(|url| parse(name, &url, server)).transpose()
}

pub fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The URL may hold a password, so the error does not quote it.
fn parse(setting: &str, url: &str, server: &Uri) -> Result<Intercept, Problem> {
    let proxy = Matcher::builder().all(url).build().intercept(server);
    proxy
        .filter(|proxy| matches!(proxy.uri().scheme_str(), Some("http" | "https" | "socks5" | "socks5h")))
        .ok_or_else(|| invalid(format!("{setting} is not an http://, https:// or socks5:// URL")))
}

/// hyper's matcher knows domains, addresses and ranges; kubectl also takes `*`, `*.domain` and a port.
fn is_listed(server: &Uri, no_proxy: &str) -> bool {
    let port = server.port_u16().unwrap_or(if server.scheme_str() == Some("http") { 80 } else { 443 });
    no_proxy.split(',').map(str::trim).any(|entry| {
        let host = entry.strip_suffix(&format!(":{port}")).unwrap_or(entry);
        let host = host.trim_start_matches('*').trim_matches(['[', ']']);
        entry == "*" || Matcher::builder().all("http://proxy").no(host).build().intercept(server).is_none()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, proxy_url: Option<&str>, environment: &[(&str, &str)]) -> Result<Option<String>, String> {
        let variable =
            |name: &str| environment.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        let proxy = choose(&server.parse().unwrap(), proxy_url, variable).map_err(|problem| problem.message)?;
        Ok(proxy.map(|proxy| proxy.uri().to_string()))
    }

    #[test]
    fn no_proxy_takes_domains_addresses_ranges_and_ports() {
        for (server, no_proxy, direct) in [
            ("https://api.example.com", "", false),
            ("https://api.example.com", "example.com", true),
            ("https://api.example.com", "other.org, .example.com", true),
            ("https://api.example.com", "*.example.com", true),
            ("https://api.example.com", "ample.com,,", false),
            ("https://api.example.com", "api.example.com:443", true),
            ("https://api.example.com:6443", "api.example.com:443", false),
            ("https://192.0.2.7:6443", "*", true),
            ("https://192.0.2.7:6443", "192.0.2.0/24", true),
            ("https://192.0.2.7:6443", "192.0.2.7:6443", true),
            ("https://192.0.2.7:6443", "192.0.2.70", false),
            ("https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("https://localhost:6443", "", true),
            ("https://127.0.0.2", "", true),
            ("https://[::1]", "", true),
        ] {
            let proxy = chosen(server, None, &[("HTTPS_PROXY", "proxy:3128"), ("no_proxy", no_proxy)]).unwrap();
            assert_eq!(proxy.is_none(), direct, "{server} with {no_proxy}");
        }
    }

    #[test]
    fn the_kubeconfig_beats_the_environment_and_the_scheme_picks_the_variable() {
        let environment = [("https_proxy", "http://secure"), ("HTTP_PROXY", "http://plain"), ("NO_PROXY", "listed")];
        let proxy = |server, url| chosen(server, url, &environment).unwrap().unwrap();
        assert_eq!(proxy("https://api", None), "http://secure/");
        assert_eq!(proxy("http://api", None), "http://plain/");
        assert_eq!(proxy("https://listed", Some("socks5://own:1080")), "socks5://own:1080/");
    }

    #[test]
    fn a_bad_proxy_is_an_error_that_keeps_its_password() {
        let error = chosen("https://api", None, &[("HTTPS_PROXY", "ftp://me:hunter2@proxy")]).unwrap_err();
        assert_eq!(error, "HTTPS_PROXY is not an http://, https:// or socks5:// URL");
    }
}
