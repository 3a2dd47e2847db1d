//! Which servers to trust, and the client certificate to show them.

use std::sync::Arc;

use http::Uri;
use kube::config::Cluster;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};

use super::credential::ClientCertificate;
use super::kubeconfig::{inline_or_file, invalid};
use super::verifier::{self, Verifier};
use crate::model::Problem;

pub enum Trust {
    Authorities(Vec<CertificateDer<'static>>),
    /// `insecure-skip-tls-verify`.
    Anyone,
}

/// The cluster's certificate authority, in PEM.
pub fn authority(cluster: &Cluster) -> Result<Option<Vec<u8>>, Problem> {
    inline_or_file(
        "certificate-authority",
        cluster.certificate_authority_data.as_deref(),
        cluster.certificate_authority.as_deref(),
    )
}

impl Trust {
    /// The system's roots are slow to load, and only for a cluster that names no authority.
    pub fn of(cluster: &Cluster) -> Result<Self, Problem> {
        match (authority(cluster)?, cluster.insecure_skip_tls_verify == Some(true)) {
            (Some(_), true) => {
                Err(invalid("the cluster has both a certificate-authority and insecure-skip-tls-verify")
                    .hint("remove insecure-skip-tls-verify"))
            }
            (Some(pem), false) => Ok(Self::Authorities(certificates("certificate-authority", &pem)?)),
            (None, true) => Ok(Self::Anyone),
            (None, false) => Ok(Self::Authorities(rustls_native_certs::load_native_certs().certs)),
        }
    }

    /// An HTTPS proxy's certificate may be signed by the cluster's authority, or by the system's.
    pub fn with_system_roots(&self) -> Self {
        match self {
            Self::Authorities(own) => {
                Self::Authorities([own.clone(), rustls_native_certs::load_native_certs().certs].concat())
            }
            Self::Anyone => Self::Anyone,
        }
    }

    /// For connections to the server called `name`, with no client certificate.
    pub fn client_config(&self, name: Option<&ServerName>) -> Result<ClientConfig, Problem> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc is far slower to build")]
        let provider = Arc::new(ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| setup_problem(&error))?;
        let verifier = match self {
            Self::Anyone => Verifier::accepting_anyone(&provider),
            Self::Authorities(authorities) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(authorities.iter().cloned());
                // An authority can be the server's own certificate only if it bears the server's name, which is rare.
                let names_server =
                    |it: &&CertificateDer| name.is_some_and(|name| verifier::check_name(it, name).is_ok());
                let pinned: Vec<_> = authorities.iter().filter(names_server).cloned().collect();
                if pinned.is_empty() {
                    return Ok(builder.with_root_certificates(roots).with_no_client_auth());
                }
                Verifier::pinning(pinned, roots, &provider).map_err(|error| setup_problem(&error))?
            }
        };
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
    }
}

/// Makes the connections of `config` show a client certificate.
pub fn set_client_certificate(config: &mut ClientConfig, certificate: &ClientCertificate) -> Result<(), Problem> {
    config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified_key(certificate)?));
    Ok(())
}

pub fn certified_key(certificate: &ClientCertificate) -> Result<CertifiedKey, Problem> {
    let key =
        PrivateKeyDer::from_pem_slice(&certificate.key).ok().and_then(|key| ring::sign::any_supported_type(&key).ok());
    let key = key.ok_or_else(|| invalid("the client-key is not an unencrypted RSA, P-256, P-384 or Ed25519 key"))?;
    // Unchecked, since rustls cannot parse the version 1 certificates that `openssl x509 -req` makes.
    Ok(CertifiedKey::new(certificates("client-certificate", &certificate.chain)?, key))
}

/// The name that the certificate of the server at `url` must bear.
pub fn host_name(url: &Uri) -> Option<ServerName<'static>> {
    ServerName::try_from(url.host()?.trim_matches(['[', ']']).to_owned()).ok()
}

fn setup_problem(error: &dyn std::error::Error) -> Problem {
    invalid(format!("cannot set up TLS: {error}"))
}

fn certificates(field: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Problem> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(Result::ok).collect();
    found.filter(|found| !found.is_empty()).ok_or_else(|| invalid(format!("the {field} is not a PEM certificate")))
}
