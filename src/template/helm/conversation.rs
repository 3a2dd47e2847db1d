//! kubeplan's side of `helpers.tpl`, for one run of Helm.

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::actions;
use super::calls::{Call, Function, Script};
use crate::model::json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Message {
    /// A function's name, and its arguments.
    Call(Vec<Value>),
    /// What Helm has made up for the last call.
    Made(String),
    /// A text that is about to go through `tpl`.
    Rewrite(String),
    Revision(bool),
    Notes(String),
}

pub struct Conversation {
    revision: u32,
    script: Script,
    transcript: Mutex<Transcript>,
}

#[derive(Clone, Default, serde::Serialize, Deserialize)]
pub struct Transcript {
    #[serde(skip)]
    pub calls: Vec<Call>,
    pub notes: String,
    pub has_read_revision: bool,
}

impl Conversation {
    pub fn new(revision: u32, script: Script) -> Self {
        Self { revision, script, transcript: Mutex::default() }
    }

    /// Empty if there is nothing to say. `None` if the message is none of ours.
    pub fn reply(&self, message: &[u8]) -> Option<String> {
        let mut transcript = self.transcript.lock();
        match serde_json::from_slice(message).ok()? {
            Message::Call(words) => {
                let (name, arguments) = words.split_first()?;
                let function = Function::named(json::text(name))?;
                let planned = self.script.get(transcript.calls.len()).filter(|(expected, _)| *expected == function);
                let result = planned.and_then(|(_, answer)| answer.to(arguments)).unwrap_or_default();
                transcript.calls.push(Call { function, arguments: arguments.into(), result: result.clone() });
                return Some(result);
            }
            Message::Made(result) => transcript.calls.last_mut()?.result = result,
            Message::Rewrite(text) => return Some(actions::rewrite(&text, true)),
            Message::Revision(is_read) => {
                transcript.has_read_revision = is_read;
                return Some(self.revision.to_string());
            }
            Message::Notes(notes) => transcript.notes = notes,
        }
        Some(String::new())
    }

    pub fn transcript(&self) -> Transcript {
        self.transcript.lock().clone()
    }
}
