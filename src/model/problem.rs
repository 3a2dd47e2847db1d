//! Errors and warnings: where, what, and what to do next, with the logs that explain them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::secret_texts::Search;
use super::{Code, Live, ObjectId, Secrets};

/// One error or warning. Messages and hints start in lower case and end without a full stop.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Problem {
    pub code: Code,
    pub message: String,
    /// The one object that it concerns, if there is one.
    pub object: Option<Box<ObjectId>>,
    #[serde(flatten)]
    pub location: Option<Box<Location>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logs: Option<Box<Logs>>,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
    /// Absent where the line may hold a secret.
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
    /// For a file of a module, the include that it was read for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub included_from: Option<Box<Location>>,
}

impl Location {
    pub fn new(file: impl Into<String>, line: usize, column: usize) -> Self {
        Self { file: file.into(), line, column, excerpt: None, included_from: None }
    }

    /// The includes that lead here, the nearest first.
    pub fn includes(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.included_from.as_deref(), |location| location.included_from.as_deref())
    }
}

/// The source line of a location.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Excerpt {
    pub text: String,
    /// How many characters to underline, from the location's column.
    pub width: usize,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), object: None, location: None, hint: None, logs: None }
    }

    pub fn at(self, location: Location) -> Self {
        Self { location: Some(Box::new(location)), ..self }
    }

    /// Names the object for programs. People learn it from the message.
    pub fn object(self, id: &ObjectId) -> Self {
        Self { object: Some(Box::new(id.clone())), ..self }
    }

    /// The same problem, with `subject` ahead of its message.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// One more way out, after those that it has.
    pub fn add_hint(&mut self, hint: &str) {
        self.hint = Some(self.hint.take().map_or(hint.into(), |own| format!("{own}; {hint}")));
    }

    /// The problem without the secrets of a live object, which may be older than the template's.
    pub fn without_secrets_of(mut self, live: Option<&Live>) -> Self {
        let Some(live) = live else { return self };
        let mut secrets = Secrets::default();
        secrets.add_object(&live.body());
        let id = live.id.to_string();
        self.message = self.message.split(&id).map(|part| secrets.scrub(part)).collect::<Vec<_>>().join(&id);
        self
    }

    /// The problem as it may be shown.
    pub fn masked(mut self, secrets: &Secrets) -> Self {
        let own = self.object.as_ref().map(ToString::to_string);
        let hide = |text: &str| match &own {
            Some(own) => secrets.hide_variables_around(text, own),
            None => secrets.hide_variables(text),
        };
        for text in std::iter::once(&mut self.message).chain(&mut self.hint) {
            *text = hide(text);
        }
        if let Some(id) = &mut self.object {
            for text in [&mut id.kind.kind, &mut id.name].into_iter().chain(&mut id.namespace) {
                *text = secrets.hide_names(text);
            }
        }
        if let Some(location) = &mut self.location {
            location.file = secrets.hide_names(&location.file);
            location.excerpt.take_if(|excerpt| secrets.holds_variable(&excerpt.text, Search::Possible));
        }
        self
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Every error of a step that reports them all at once.
#[derive(Clone, Debug, Default)]
pub struct Problems(pub Vec<Problem>);

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl Problems {
    /// `value` if there is no problem.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

/// One run of one container.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Container {
    pub namespace: String,
    pub pod: String,
    #[serde(rename = "container")]
    pub name: String,
    /// The run before its latest restart.
    pub previous: bool,
}

/// The last lines of the container behind a failure, masked and free of control sequences.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Logs {
    /// `None` if the Pods could not be listed.
    #[serde(flatten)]
    pub container: Option<Container>,
    pub lines: Vec<String>,
    /// Why there are no lines.
    pub note: Option<String>,
}

impl Logs {
    /// What stands above the lines, or in their place.
    pub fn title(&self) -> String {
        let of = self.container.as_ref().map_or(String::new(), |Container { namespace, pod, name, previous }| {
            let run = if *previous { "the previous run of " } else { "" };
            format!(" of {run}container {name} in Pod {namespace}/{pod}")
        });
        match &self.note {
            Some(note) => format!("no logs{of}: {note}"),
            None => format!("the last lines{of}:"),
        }
    }
}
