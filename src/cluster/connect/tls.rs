//! Which servers to trust, and the client certificate to show them.
//!
//! rustls's own verifier checks every connection, unless the kubeconfig turns verification off or pins the server's
//! certificate by naming it as an authority. Only those two cases are decided here.

use std::sync::Arc;

use http::Uri;
use kube::config::Cluster;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::credential::ClientCertificate;
use super::kubeconfig::{inline_or_file, invalid};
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
        let algorithms = provider.signature_verification_algorithms;
        let exception = match self {
            Self::Anyone => Exception::Anyone,
            Self::Authorities(authorities) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(authorities.iter().cloned());
                // An authority can be the server's own certificate only if it bears the server's name, which is rare.
                let names_server = |it: &&CertificateDer| name.is_some_and(|name| check_name(it, name).is_ok());
                let pinned: Vec<_> = authorities.iter().filter(names_server).cloned().collect();
                if pinned.is_empty() {
                    return Ok(builder.with_root_certificates(roots).with_no_client_auth());
                }
                let stock = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
                Exception::Pinned { certificates: pinned, stock: stock.map_err(|error| setup_problem(&error))? }
            }
        };
        let verifier = Verifier { exception, algorithms };
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
    }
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

/// For the two cases in which kubectl accepts a server that rustls would refuse.
#[derive(Debug)]
struct Verifier {
    exception: Exception,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
enum Exception {
    /// `insecure-skip-tls-verify`.
    Anyone,
    /// The server's certificate is itself one of the named authorities. Any other goes to the stock verifier.
    Pinned { certificates: Vec<CertificateDer<'static>>, stock: Arc<WebPkiServerVerifier> },
}

impl Verifier {
    /// rustls has no call for this alone. It checks the dates before anything else about a chain, so a chain with no
    /// roots fails on the dates if they are wrong, and otherwise on something that pinning makes irrelevant.
    fn check_validity_period(&self, certificate: &CertificateDer, now: UnixTime) -> Result<(), Error> {
        use CertificateError::{BadEncoding, Expired, ExpiredContext, NotValidYet, NotValidYetContext};
        let parsed = ParsedCertificate::try_from(certificate)?;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &RootCertStore::empty(), &[], now, self.algorithms.all)
        {
            Err(Error::InvalidCertificate(
                error @ (Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } | BadEncoding),
            )) => Err(error.into()),
            _ => Ok(()),
        }
    }
}

fn check_name(certificate: &CertificateDer, name: &ServerName) -> Result<(), Error> {
    verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Exception::Pinned { certificates, stock } = &self.exception {
            if !certificates.contains(leaf) {
                return stock.verify_server_cert(leaf, intermediates, name, ocsp, now);
            }
            self.check_validity_period(leaf, now)?;
            check_name(leaf, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
