//! The `oidc` auth-provider: an ID token, which a refresh token renews.

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION};
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, Limited};
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use kube::config::Cluster;
use percent_encoding::utf8_percent_encode;
use serde_json::Value;
use tower::BoxError;

use super::credential::{Credential, basic, bearer};
use super::proxy;
use super::transport::{Transport, root_cause};
use crate::model::secret_texts::ESCAPED_IN_URLS;
use crate::model::{Code, Problem};

const DEADLINE: Duration = Duration::from_secs(30);
/// A stored ID token with less than this to live is renewed before the first request.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);
const ANSWER_BYTES: usize = 1 << 20;
const REDIRECTS: usize = 10;

pub struct Oidc {
    /// As the kubeconfig has it. Its `id-token` goes once it has been tried, and its `refresh-token` may be replaced.
    pub config: HashMap<String, String>,
}

impl Oidc {
    pub async fn credential(&mut self) -> Result<Credential, Problem> {
        let lasts = |token: &String| expiry(token).is_some_and(|end| end.duration_since(Timestamp::now()) > MARGIN);
        let token = match self.config.remove("id-token").filter(lasts) {
            Some(token) => token,
            None => match tokio::time::timeout(DEADLINE, self.refresh()).await {
                Ok(token) => token.map_err(|error| problem(&root_cause(&*error)))?,
                Err(_) => return Err(problem(&format!("the provider gave no answer in {} s", DEADLINE.as_secs()))),
            },
        };
        let authorization = Some(bearer(&token, Code::LoginFailed)?);
        Ok(Credential { authorization, certificate: None, expires: expiry(&token) })
    }

    /// A new ID token.
    async fn refresh(&mut self) -> Result<String, BoxError> {
        let refresh_token =
            self.config.get("refresh-token").ok_or("there is no valid id-token, and no refresh-token")?;
        let client_id = escape(self.config.get("client-id").ok_or("the auth-provider has no client-id")?);
        let secret = self.config.get("client-secret").map(|secret| escape(secret));
        let endpoint = self.token_endpoint().await?;
        let post = || Request::post(&endpoint).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let form = format!("grant_type=refresh_token&refresh_token={}", escape(refresh_token));

        // Providers differ in where they want the client's credentials, so both places are tried, in kubectl's order.
        let header = basic(&client_id, secret.as_deref().unwrap_or_default()).map_err(|problem| problem.message)?;
        let mut answer =
            self.send(post().header(AUTHORIZATION, header).body(form.clone().into_bytes().into())?).await?;
        if !answer.status().is_success() || answer.body()["error"].is_string() {
            let secret = secret.map(|secret| format!("&client_secret={secret}")).unwrap_or_default();
            answer =
                self.send(post().body(format!("{form}&client_id={client_id}{secret}").into_bytes().into())?).await?;
        }
        if !answer.status().is_success() {
            // Anything but a code such as `invalid_grant` may quote a token.
            let is_code = |text: &&str| text.len() < 40 && text.chars().all(|c| c.is_ascii_lowercase() || c == '_');
            let code = answer.body()["error"].as_str().filter(is_code).map(|code| format!(" ({code})"));
            return Err(format!("the provider answered {}{}", answer.status(), code.unwrap_or_default()).into());
        }
        if let Some(next) = answer.body()["refresh_token"].as_str().filter(|token| !token.is_empty()) {
            self.config.insert("refresh-token".into(), next.into());
        }
        Ok(answer.body()["id_token"].as_str().ok_or("the provider's answer has no id_token")?.into())
    }

    async fn token_endpoint(&self) -> Result<String, BoxError> {
        let issuer = self.config.get("idp-issuer-url").ok_or("the auth-provider has no idp-issuer-url")?;
        let mut url: Uri = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/')).parse()?;
        for _ in 0..REDIRECTS {
            let answer = self.send(Request::get(&url).body(Body::empty())?).await?;
            if !answer.status().is_redirection() {
                let lacking =
                    || format!("the provider's discovery answered {}, with no token_endpoint", answer.status());
                return Ok(answer.body()["token_endpoint"].as_str().ok_or_else(lacking)?.into());
            }
            let mut next =
                Uri::try_from(answer.headers().get(LOCATION).map_or(&[][..], |to| to.as_bytes()))?.into_parts();
            next.scheme = next.scheme.or(url.scheme().cloned());
            next.authority = next.authority.or(url.authority().cloned());
            url = Uri::from_parts(next)?;
        }
        Err("the provider redirects too often".into())
    }

    /// The body of the answer is null unless it is JSON.
    async fn send(&self, request: Request<Body>) -> Result<Response<Value>, BoxError> {
        let url = request.uri();
        if url.scheme_str() != Some("https") && !proxy::is_loopback(url) {
            return Err("the provider's URL does not start with https://".into());
        }
        let trust = Cluster {
            certificate_authority: self.config.get("idp-certificate-authority").cloned(),
            certificate_authority_data: self.config.get("idp-certificate-authority-data").cloned(),
            ..Cluster::default()
        };
        let pool = Transport::new(url, &trust).and_then(|transport| transport.pool(None));
        let (head, body) = pool.map_err(|problem| problem.message)?.request(request).await?.into_parts();
        let body = Limited::new(body, ANSWER_BYTES).collect().await?.to_bytes();
        Ok(Response::from_parts(head, serde_json::from_slice(&body).unwrap_or_default()))
    }
}

/// The `exp` claim of a JWT.
fn expiry(token: &str) -> Option<Timestamp> {
    let claims = URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?.trim_end_matches('=')).ok()?;
    let seconds = serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_f64()?;
    Some(Timestamp::from_second(seconds as i64).unwrap_or(Timestamp::MAX))
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED_IN_URLS).to_string()
}

fn problem(reason: &str) -> Problem {
    Problem::new(Code::LoginFailed, format!("cannot get an OIDC token: {reason}")).hint("log in again")
}
