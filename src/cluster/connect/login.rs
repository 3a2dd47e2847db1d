//! Keeps a credential fresh. A task of its own renews it ahead of its expiry, so that no request's deadline can end a
//! slow plugin, and requests go on with the old credential meanwhile.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::auth::Authenticator;
use super::credential::Credential;
use crate::cluster::request::Failure;
use crate::model::{ApiError, Code, Problem};

/// The least time between two renewals, unless the credential expires sooner.
const PAUSE: SignedDuration = SignedDuration::from_secs(2);
/// How long before its expiry a long-lived credential is renewed.
const LEAD: SignedDuration = SignedDuration::from_mins(2);
/// The server's clock may be this far from ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(2);
/// After this many failures in a row, a request that has no valid credential fails.
const ATTEMPTS: u32 = 3;

/// The default has no credential.
#[derive(Clone, Default)]
pub struct Login {
    state: watch::Sender<LoginState>,
    /// What gives the credentials, for messages.
    source: String,
    _renewer: Arc<JoinSet<()>>,
}

#[derive(Default)]
struct LoginState {
    credential: Credential,
    /// Wall-clock time, which goes on while a laptop sleeps. `None` if the credential lasts.
    renew_at: Option<Timestamp>,
    renewing: bool,
    /// Why the last renewal failed, and how many have in a row.
    failure: Option<(Problem, u32)>,
}

impl Login {
    /// Gets the first credential.
    pub async fn start(mut authenticator: Authenticator, say: &(dyn Fn(&str) + Sync)) -> Result<Self, Problem> {
        let source = authenticator.to_string();
        let started = Timestamp::now();
        let announce = async {
            tokio::time::sleep(Duration::from_secs(5)).await;
            say(&format!("waiting for {source}"));
            std::future::pending().await
        };
        let credential = tokio::select! {
            credential = authenticator.credential() => credential?,
            never = announce => never,
        };
        let mut state = LoginState::default();
        state.record(Ok(credential), started, Timestamp::now());
        let state = watch::Sender::new(state);
        let mut renewer = JoinSet::new();
        renewer.spawn(renew_when_asked(authenticator, state.clone()));
        Ok(Self { state, source, _renewer: renewer.into() })
    }

    pub(super) fn credential(&self) -> Credential {
        self.state.borrow().credential.clone()
    }

    /// Starts a renewal if one is due, and waits for it only if the credential has expired. Nothing is renewed while no
    /// request is made, so that no plugin asks for a login in the middle of a prompt.
    pub async fn ensure_valid(&self, limit: Duration) -> Result<(), Failure> {
        let now = Timestamp::now();
        self.state.send_if_modified(|state| {
            let is_due = !state.renewing && state.renew_at.is_some_and(|time| time <= now);
            state.renewing |= is_due;
            is_due
        });
        let is_valid = |state: &LoginState| state.credential.expires.is_none_or(|expires| now < expires);
        let mut changes = self.state.subscribe();
        let settled = changes.wait_for(|state| is_valid(state) || !state.renewing);
        let Ok(Ok(state)) = tokio::time::timeout(limit, settled).await else {
            let message = format!("the credential has expired, and {} has not answered yet", self.source);
            let problem = Problem::new(Code::LoginFailed, message).hint("log in again, or raise --timeout");
            return Err(Failure { error: ApiError::LoginFailed(problem.into()), retry_after: Some(Duration::ZERO) });
        };
        match &state.failure {
            Some((problem, count)) if !is_valid(&state) => {
                let retry_after = (*count < ATTEMPTS).then_some(Duration::ZERO);
                Err(Failure { error: ApiError::LoginFailed(problem.clone().into()), retry_after })
            }
            // As in kubectl, the server judges a credential that had already expired when it came.
            _ => Ok(()),
        }
    }

    /// Whether the server may refuse the credential only because it expires about now.
    pub fn is_at_expiry(&self) -> bool {
        let expires = self.state.borrow().credential.expires;
        expires.is_some_and(|expires| expires.duration_since(Timestamp::now()).abs() < CLOCK_SKEW)
    }
}

async fn renew_when_asked(mut authenticator: Authenticator, state: watch::Sender<LoginState>) {
    let mut changes = state.subscribe();
    while changes.wait_for(|state| state.renewing).await.is_ok() {
        let started = Timestamp::now();
        let answer = authenticator.credential().await;
        state.send_modify(|state| state.record(answer, started, Timestamp::now()));
    }
}

impl LoginState {
    fn record(&mut self, answer: Result<Credential, Problem>, started: Timestamp, now: Timestamp) {
        match answer {
            Ok(credential) => {
                self.credential = credential;
                self.failure = None;
            }
            Err(problem) => self.failure = Some((problem, self.failure.as_ref().map_or(1, |(_, count)| count + 1))),
        }
        let delay = |expires: Timestamp| renewal_delay(expires.duration_since(now), now.duration_since(started));
        self.renew_at = self.credential.expires.and_then(|expires| now.checked_add(delay(expires)).ok());
        self.renewing = false;
    }
}

/// When to renew a credential with `left` to live, whose source `took` this long. A plugin that keeps answering from its
/// cache is asked each time that half of the rest has passed, and once more at the expiry.
fn renewal_delay(left: SignedDuration, took: SignedDuration) -> SignedDuration {
    if !left.is_positive() {
        return PAUSE;
    }
    let lead = (left / 2).min(LEAD).max(took * 2);
    (left - lead).max(PAUSE).min(left)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_renewal_is_early_enough_for_its_source_and_never_at_once() {
        for (left, took, delay) in
            [(3600, 0, 3480), (60, 0, 30), (60, 20, 20), (8, 4, 2), (1, 0, 1), (0, 0, 2), (-9, 4, 2)]
        {
            let [left, took, delay] = [left, took, delay].map(SignedDuration::from_secs);
            assert_eq!(renewal_delay(left, took), delay, "{left:#} left, took {took:#}");
        }
    }
}
