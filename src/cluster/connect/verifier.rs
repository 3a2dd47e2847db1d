//! The two cases in which kubectl accepts a server that rustls would refuse. Others use the stock verifier.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    VerifierBuilderError, WebPkiServerVerifier, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[derive(Debug)]
pub struct Verifier {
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
    pub fn accepting_anyone(provider: &CryptoProvider) -> Self {
        Self { exception: Exception::Anyone, algorithms: provider.signature_verification_algorithms }
    }

    pub fn pinning(
        certificates: Vec<CertificateDer<'static>>,
        roots: RootCertStore,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self, VerifierBuilderError> {
        let stock = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build()?;
        let exception = Exception::Pinned { certificates, stock };
        Ok(Self { exception, algorithms: provider.signature_verification_algorithms })
    }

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

pub fn check_name(certificate: &CertificateDer, name: &ServerName) -> Result<(), Error> {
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
