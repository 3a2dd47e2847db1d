//! Which of a chart's certificates stay. A certificate, its key and the authority that signed it always agree.

use std::net::IpAddr;

use jiff::Timestamp;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde_json::Value;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

use crate::model::json;
use crate::template::helm::calls::{Call, KeyPair};

const DAY: i64 = 24 * 60 * 60;

/// A call that makes a certificate, and what the cluster has where its result goes.
pub struct Wanted<'a> {
    pub call: &'a Call,
    /// `None` for a part that goes nowhere.
    pub certificates: Option<Vec<String>>,
    pub keys: Option<Vec<String>>,
    /// The key that the chart gives the function.
    pub given_key: Option<String>,
    pub issuer: Issuer,
    pub demand: Demand,
}

pub enum Issuer {
    Itself,
    /// Another of the wanted ones, by its position.
    Made(usize),
    Given(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    AsAsked,
    /// Its names are random, so they cannot be compared.
    AnyNames,
    /// The run cannot write it.
    Keep,
    Renew,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    Kept {
        certificate: String,
        key: Option<String>,
    },
    Renewed,
    /// Whatever Helm made at first has to do, since its authority has no key to sign with. It goes nowhere, or nowhere that
    /// can be seen.
    Unsigned,
}

/// An authority comes before what it signs.
pub fn decide(all: &[Wanted], now: Timestamp) -> Vec<Fate> {
    let mut fates = vec![Fate::Renewed; all.len()];
    for (index, wanted) in all.iter().enumerate() {
        let issuer = match &wanted.issuer {
            Issuer::Itself => None,
            Issuer::Given(certificate) => Some(certificate.as_str()),
            Issuer::Made(_) => continue,
        };
        for (index, fate) in keep(all, index, issuer, now).unwrap_or_default() {
            fates[index] = fate;
        }
    }
    fates
}

/// The fates of a certificate that stays and of those below it. `None` if it is renewed, and they with it.
fn keep(all: &[Wanted], index: usize, issuer: Option<&str>, now: Timestamp) -> Option<Vec<(usize, Fate)>> {
    let wanted = &all[index];
    if wanted.demand == Demand::Renew {
        return None;
    }
    let signed = Vec::from_iter((0..all.len()).filter(|it| matches!(all[*it].issuer, Issuer::Made(by) if by == index)));
    let try_with = |certificate: Option<&String>| {
        let mut keys = wanted.keys.iter().flatten().chain(&wanted.given_key);
        let key = keys.find(|key| certificate.is_none_or(|certificate| is_key_of(key, certificate)));
        let has_wrong_key =
            wanted.given_key.as_ref().is_some_and(|given| certificate.is_some_and(|it| !is_key_of(given, it)));
        if wanted.demand != Demand::Keep && (has_wrong_key || key.is_none() && wanted.keys.is_some()) {
            return None;
        }
        let can_sign = certificate.is_some() && key.is_some();
        let own = certificate.cloned().unwrap_or_else(|| wanted.call.key_pair().cert);
        let mut fates = vec![(index, Fate::Kept { certificate: own, key: key.cloned() })];
        for &leaf in &signed {
            let is_seen =
                all[leaf].certificates.as_ref().is_some_and(|it| !it.is_empty() || all[leaf].demand != Demand::Keep);
            match keep(all, leaf, certificate.map(String::as_str), now) {
                _ if !is_seen && !can_sign => fates.push((leaf, Fate::Unsigned)),
                Some(kept) if is_seen => fates.extend(kept),
                _ if can_sign => {}
                _ if wanted.demand == Demand::Keep => fates.push((leaf, Fate::Unsigned)),
                _ => return None,
            }
        }
        Some(fates)
    };
    match &wanted.certificates {
        Some(found) => {
            let is_good =
                |it: &&String| wanted.demand == Demand::Keep || is_as_asked(it, wanted, issuer, now) == Some(true);
            found.iter().filter(is_good).find_map(|certificate| try_with(Some(certificate)))
        }
        None if wanted.keys.is_some() || signed.iter().any(|leaf| all[*leaf].certificates.is_some()) => try_with(None),
        None => None,
    }
}

impl Fate {
    /// As the result of `call`.
    pub fn result(&self, call: &Call) -> Option<String> {
        let Self::Kept { certificate, key } = self else { return None };
        Some(json::encode(&KeyPair { cert: certificate.clone(), key: key.clone().unwrap_or(call.key_pair().key) }))
    }
}

/// PEM as Helm prints it, however it was indented or escaped.
pub fn canonical_pem(text: &str) -> Option<String> {
    let (label, rest) = text.trim_start().strip_prefix("-----BEGIN ")?.split_once("-----")?;
    let body = rest.split('-').next()?.replace("\\n", "").replace("\\r", "");
    let body = Vec::from_iter(body.chars().filter(|c| !c.is_whitespace() && *c != '\\'));
    let lines = String::from_iter(body.chunks(64).map(|line| String::from_iter(line) + "\n"));
    Some(format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n"))
}

fn is_key_of(key: &str, certificate: &str) -> bool {
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok();
    let certificate = CertificateDer::from_pem_slice(certificate.as_bytes()).ok();
    let Some((key, certificate)) = key.zip(certificate) else { return false };
    any_supported_type(&key).is_ok_and(|key| CertifiedKey::new(vec![certificate], key).keys_match().is_ok())
}

/// When the certificate that is the result of `call` is due to be renewed.
pub fn renewal_time(call: &Call) -> Option<Timestamp> {
    let der = CertificateDer::from_pem_slice(call.key_pair().cert.as_bytes()).ok()?;
    let (_, certificate) = X509Certificate::from_der(&der).ok()?;
    Timestamp::from_second(certificate.validity().not_after.timestamp() - lifetime(call)? / 3).ok()
}

/// In seconds.
fn lifetime(call: &Call) -> Option<i64> {
    Some(call.arguments.get(if call.function.name.starts_with("genCA") { 1 } else { 3 })?.as_i64()?.saturating_mul(DAY))
}

/// Whether it has the names that the call asks for, is signed by `issuer`, and has over a third of its time left.
fn is_as_asked(pem: &str, wanted: &Wanted, issuer: Option<&str>, now: Timestamp) -> Option<bool> {
    let Call { function, arguments, .. } = wanted.call;
    let der = CertificateDer::from_pem_slice(pem.as_bytes()).ok()?;
    let (_, certificate) = X509Certificate::from_der(&der).ok()?;
    let is_authority = function.name.starts_with("genCA");
    let lifetime = lifetime(wanted.call)?;
    let left = certificate.validity().not_after.timestamp() - now.as_second();
    if left < lifetime / 3 || left > lifetime.saturating_add(DAY) {
        return Some(false);
    }
    if let Some(issuer) = issuer {
        let der = CertificateDer::from_pem_slice(issuer.as_bytes()).ok()?;
        let (_, issuer) = X509Certificate::from_der(&der).ok()?;
        certificate.verify_signature(Some(issuer.public_key())).ok()?;
    }
    let mut names = Vec::new();
    for name in certificate.subject_alternative_name().ok()?.iter().flat_map(|it| &it.value.general_names) {
        names.push(match name {
            GeneralName::DNSName(name) => (*name).to_owned(),
            GeneralName::IPAddress(bytes) => <[u8; 4]>::try_from(*bytes)
                .map(IpAddr::from)
                .or(<[u8; 16]>::try_from(*bytes).map(IpAddr::from))
                .ok()?
                .to_string(),
            _ => return Some(false),
        });
    }
    let spelling = |name: &Value| {
        let name = json::text(name);
        name.parse::<IpAddr>().map_or(name.into(), |address| address.to_canonical().to_string())
    };
    let lists = if is_authority { &[] } else { arguments.get(1..3)? };
    let mut asked = Vec::from_iter(lists.iter().flat_map(json::items).map(spelling));
    asked.sort();
    names.sort();
    let common_name = certificate.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
    let has_names = common_name.unwrap_or_default() == json::text(&arguments[0]) && names == asked;
    Some(has_names || wanted.demand == Demand::AnyNames)
}
