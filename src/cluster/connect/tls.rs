//! Which servers to trust, and the client certificate to show them.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::auth::ClientCertificate;
use super::kubeconfig::{Cluster, inline_or_file};
use crate::model::{Code, Problem};

#[derive(Debug)]
pub struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    skip_verification: bool,
    provider: Arc<CryptoProvider>,
}

/// The cluster's certificate authority, in PEM.
pub fn authority(cluster: &Cluster) -> Result<Option<Vec<u8>>, Problem> {
    inline_or_file("certificate-authority", &cluster.certificate_authority_data, &cluster.certificate_authority)
}

impl Trust {
    /// The system's roots are slow to load, and only for a cluster that names no authority.
    pub fn of(cluster: &Cluster) -> Result<Self, Problem> {
        match (authority(cluster)?, cluster.insecure_skip_tls_verify == Some(true)) {
            (Some(_), true) => Err(Problem::new(
                Code::InvalidKubeconfig,
                "the cluster has both a certificate-authority and insecure-skip-tls-verify",
            )
            .hint("remove insecure-skip-tls-verify")),
            (Some(pem), false) => Ok(Self::new(certificates("certificate-authority", &pem)?)),
            (None, true) => Ok(Self { skip_verification: true, ..Self::new(Vec::new()) }),
            (None, false) => Ok(Self::new(rustls_native_certs::load_native_certs().certs)),
        }
    }

    /// An HTTPS proxy may be vouched for by the cluster's authority, or by the system's.
    pub fn with_system_roots(&self) -> Self {
        let certificates = [self.certificates.clone(), rustls_native_certs::load_native_certs().certs].concat();
        Self { skip_verification: self.skip_verification, ..Self::new(certificates) }
    }

    pub fn client_config(self: Arc<Self>, certificate: Option<&ClientCertificate>) -> Result<ClientConfig, Problem> {
        let builder = ClientConfig::builder_with_provider(self.provider.clone()).with_safe_default_protocol_versions();
        let builder =
            builder.map_err(|error| Problem::new(Code::InvalidKubeconfig, format!("cannot set up TLS: {error}")))?;
        let builder = builder.dangerous().with_custom_certificate_verifier(self);
        let Some(ClientCertificate { chain, key }) = certificate else { return Ok(builder.with_no_client_auth()) };
        let key = PrivateKeyDer::from_pem_slice(key).ok().and_then(|key| ring::sign::any_supported_type(&key).ok());
        let key = key.ok_or_else(|| {
            Problem::new(
                Code::InvalidKubeconfig,
                "the client-key is not an unencrypted RSA, P-256, P-384 or Ed25519 key",
            )
        })?;
        // Unchecked, since rustls cannot parse the version 1 certificates that `openssl x509 -req` makes.
        let certified = CertifiedKey::new(certificates("client-certificate", chain)?, key);
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified))))
    }

    fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but its rival is far slower to build")]
        let provider = ring::default_provider().into();
        Self { certificates, roots, skip_verification: false, provider }
    }
}

fn certificates(field: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Problem> {
    let found: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(Result::ok).collect();
    found
        .filter(|found| !found.is_empty())
        .ok_or_else(|| Problem::new(Code::InvalidKubeconfig, format!("the {field} is not a PEM certificate")))
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.skip_verification {
            let parsed = ParsedCertificate::try_from(leaf)?;
            // kubectl accepts a server whose certificate is itself the named authority; rustls alone would not.
            if !self.certificates.contains(leaf) {
                verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &self.roots,
                    intermediates,
                    now,
                    self.provider.signature_verification_algorithms.all,
                )?;
            }
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
