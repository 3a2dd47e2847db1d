//! A token, a password or a client certificate, ready to be sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;
use jiff::Timestamp;

use crate::model::{Code, Problem};

/// What goes with a request to show who sends it. Neither it nor its certificate is `Debug`, so neither can be printed
/// by accident.
#[derive(Clone, Default)]
pub struct Credential {
    pub authorization: Option<HeaderValue>,
    pub certificate: Option<ClientCertificate>,
    pub expires: Option<Timestamp>,
}

/// Both in PEM.
#[derive(Clone, PartialEq)]
pub struct ClientCertificate {
    pub chain: Vec<u8>,
    pub key: Vec<u8>,
}

/// `code` is for the error, and depends on where the token came from.
pub fn bearer(token: &str, code: Code) -> Result<HeaderValue, Problem> {
    match token.trim() {
        "" => Err(Problem::new(code, "the token is empty")),
        token => sensitive(&format!("Bearer {token}"), code),
    }
}

pub fn basic(username: &str, password: &str) -> Result<HeaderValue, Problem> {
    sensitive(&format!("Basic {}", STANDARD.encode(format!("{username}:{password}"))), Code::InvalidKubeconfig)
}

fn sensitive(text: &str, code: Code) -> Result<HeaderValue, Problem> {
    let mut value =
        HeaderValue::from_str(text).map_err(|_| Problem::new(code, "the token holds a control character"))?;
    value.set_sensitive(true);
    Ok(value)
}
