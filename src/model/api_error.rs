//! A request that failed, as plain data.

use std::fmt;

use kube::core::Status;
use kube::core::response::StatusCause;

use super::rejection::{self, QuotedValues, Rejection};
use super::{Code, FieldPath, ObjectId, Problem, Secrets};

#[derive(Clone, Debug, PartialEq)]
pub enum ApiError {
    /// The server answered with an error.
    Refused { status: u16, message: String, causes: Vec<StatusCause> },
    /// No usable answer came, even after retries.
    Unreachable(String),
    /// The request was not sent: the credential has expired, and no new one came.
    LoginFailed(Box<Problem>),
    /// The request was not sent: the run was interrupted, or lost its lock.
    Stopped,
}

impl ApiError {
    pub fn from_response(status: u16, body: &[u8], values: QuotedValues) -> Self {
        let answer = serde_json::from_slice(body).unwrap_or_else(|_| Status {
            message: String::from_utf8_lossy(body).trim().chars().take(200).collect(),
            ..Status::default()
        });
        Self::from_status(status, answer, values)
    }

    /// What the server quotes back is dropped here, so that no later code can print it.
    pub fn from_status(status: u16, Status { message, details, .. }: Status, values: QuotedValues) -> Self {
        let mut causes = details.map(|details| details.causes).unwrap_or_default();
        for cause in &mut causes {
            cause.message = rejection::without_payload(&cause.message, values);
        }
        let message = match causes.as_slice() {
            [_, ..] if status == 422 => causes.iter().map(describe).collect::<Vec<_>>().join("; "),
            _ if message.is_empty() => format!("the server answered {status}"),
            _ => rejection::without_payload(&message, values),
        };
        Self::Refused { status, message, causes }
    }

    /// Gives the position only: serde's own message can quote the text.
    pub fn malformed(error: serde_json::Error) -> Self {
        let position = format!("line {}, column {}", error.line(), error.column());
        Self::Unreachable(format!("the answer is not what a Kubernetes API server sends ({position})"))
    }

    /// The HTTP status, if the server answered.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    pub fn message(&self) -> &str {
        match self {
            Self::Refused { message, .. } | Self::Unreachable(message) => message,
            Self::LoginFailed(problem) => &problem.message,
            Self::Stopped => "the run was stopped",
        }
    }

    pub fn causes(&self) -> &[StatusCause] {
        match self {
            Self::Refused { causes, .. } => causes,
            _ => &[],
        }
    }

    pub fn rejection(&self) -> Rejection<'_> {
        match self {
            Self::Refused { status, message, causes } => Rejection::classify(*status, message, causes),
            // After retries, it quotes the last answer.
            Self::Unreachable(message) => Rejection::classify(0, message, &[]),
            Self::LoginFailed(_) | Self::Stopped => Rejection::Other,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.status() == Some(404)
    }

    /// The server knows the kind, and has no object of that name.
    pub fn is_object_not_found(&self) -> bool {
        self.is_not_found() && rejection::names_missing_object(self.message())
    }

    pub fn is_conflict(&self) -> bool {
        self.status() == Some(409)
    }

    /// The object breaks a rule of its kind, whichever.
    pub fn is_invalid(&self) -> bool {
        self.status() == Some(422) || self.rejection() == Rejection::Invalid
    }

    pub fn is_forbidden(&self) -> bool {
        self.rejection() == Rejection::Forbidden
    }

    /// An admission webhook or policy said no.
    pub fn is_denied(&self) -> bool {
        matches!(self.rejection(), Rejection::DeniedByWebhook(_) | Rejection::DeniedByPolicy { .. })
    }

    /// The admission webhook that the server could not reach.
    pub fn dead_webhook(&self) -> Option<&str> {
        match self.rejection() {
            Rejection::WebhookDown(name) => Some(name),
            _ => None,
        }
    }

    /// The first field that the server complains of.
    pub fn field(&self) -> FieldPath {
        rejection::field_at_fault(self.message(), self.causes())
    }

    /// The same error, fit to be shown.
    pub fn scrubbed(&self, secrets: &Secrets) -> Scrubbed<'_> {
        // After retries, it quotes the last answer.
        let is_of_server = self.status().is_some() || self.rejection() != Rejection::Other;
        let message = if is_of_server { secrets.scrub(self.message()) } else { self.message().into() };
        Scrubbed { error: self, message }
    }

    /// This error as the reason why `doing` (such as "list secrets in shop") failed.
    pub fn problem(&self, doing: impl fmt::Display) -> Problem {
        self.scrubbed(&Secrets::default()).problem(doing)
    }

    /// This error as the reason why `verb` (such as "delete") failed on one object.
    pub fn problem_with(&self, verb: &str, id: &ObjectId) -> Problem {
        self.scrubbed(&Secrets::default()).problem_with(verb, id)
    }

    fn code(&self) -> Code {
        let status = match self {
            Self::Refused { status, .. } => *status,
            Self::Unreachable(_) => return Code::Unreachable,
            Self::LoginFailed(_) => return Code::LoginFailed,
            Self::Stopped => return Code::Interrupted,
        };
        match self.rejection() {
            Rejection::Forbidden => Code::Forbidden,
            Rejection::DeniedByWebhook(_) | Rejection::DeniedByPolicy { .. } => Code::AdmissionDenied,
            Rejection::WebhookDown(_) | Rejection::ConversionWebhookDown => Code::WebhookUnavailable,
            Rejection::QuotaExceeded { .. } => Code::QuotaExceeded,
            Rejection::AddressTaken => Code::AddressConflict,
            Rejection::NamespaceMissing => Code::NamespaceMissing,
            Rejection::StorageFailure | Rejection::QuotaTimedOut | Rejection::Other
                if status == 429 || status >= 500 =>
            {
                Code::ServerError
            }
            _ if status == 401 => Code::Unauthorized,
            _ => Code::Rejected,
        }
    }
}

fn describe(cause: &StatusCause) -> String {
    match cause.field.as_str() {
        "" | "<nil>" => cause.message.clone(),
        field => format!("{field}: {}", cause.message),
    }
}

/// An error with a message that holds no secret. It is still classified by the server's own words.
pub struct Scrubbed<'a> {
    error: &'a ApiError,
    message: String,
}

impl Scrubbed<'_> {
    pub fn problem(&self, doing: impl fmt::Display) -> Problem {
        let problem = Problem::new(self.error.code(), format!("cannot {doing}: {}", self.message));
        if let ApiError::LoginFailed(cause) = self.error {
            return Problem { hint: cause.hint.clone(), ..problem };
        }
        match problem.code {
            Code::Unreachable
                if matches!(self.error.rejection(), Rejection::QuotaChanged(_) | Rejection::QuotaTimedOut) =>
            {
                problem.hint("too many writes compete for the quota: run again, with a lower --concurrency")
            }
            Code::Unreachable => problem.hint("check the network, and that the context names the right server"),
            Code::Unauthorized => problem.hint("the credentials were refused: log in again, or use another context"),
            Code::Forbidden => problem.hint("ask for that permission, or use a context that has it"),
            _ if self.error.dead_webhook().is_some() => {
                problem.hint("repair that webhook's backend, or remove its configuration")
            }
            _ => problem,
        }
    }

    pub fn problem_with(&self, verb: &str, id: &ObjectId) -> Problem {
        self.problem(format!("{verb} {id}")).object(id)
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_is_scrubbed_after_its_retries_too() {
        let mut secrets = Secrets::default();
        secrets.add_variable("hunter2");
        let error = ApiError::Unreachable(r#"admission webhook "w" denied the request: hunter2 is weak"#.into());
        assert!(error.scrubbed(&secrets).problem("update").message.ends_with("(secret) is weak"));
    }
}
