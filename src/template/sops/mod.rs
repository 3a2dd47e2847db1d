//! Files that sops has encrypted. The user's `sops` decrypts them, from one pipe into another.

mod restore;
mod stored;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use restore::{ENCRYPT_WHOLE, Restored, restore};
use stored::Format;
pub use stored::{Ciphertext, is_for_an_operator};

use crate::model::limits::Budget;
use crate::model::{Code, Extent, Location, Problem, Secrets, digest, json};
use crate::template::program::{self, Failure};
use crate::template::read::{self, Content, Node, Parsed, Quoting};
use crate::template::value_type::Type;
use crate::template::{files, placeholder};

/// What sops says when it has the key, and the file is not as it was encrypted.
const SIGNS_OF_DAMAGE: [&str; 3] = ["MAC mismatch", "Error decrypting tree", "Failed to decrypt original mac"];

/// A file that cannot be decrypted gets placeholders, and its failure is noted. So a command that needs only the set's
/// name needs no key.
#[derive(Clone, Default)]
pub struct Sops {
    failures: Arc<Mutex<Vec<Undecrypted>>>,
    has_decrypted: Arc<AtomicBool>,
}

#[derive(Clone)]
pub struct Undecrypted {
    pub file: String,
    pub problem: Problem,
    /// No key would help.
    pub is_damaged: bool,
    /// A placeholder cannot show that one of those has changed.
    pub has_booleans: bool,
    /// It has such booleans, objects that are left out, or values by which a `when` or a chart may decide.
    pub may_hide_changes: bool,
    pub digest: String,
}

impl Undecrypted {
    /// For where placeholders may stand in. They may not for a file that is damaged.
    pub fn as_warning(&self) -> Result<Problem, Problem> {
        if self.is_damaged {
            return Err(self.problem.clone());
        }
        let booleans = if self.has_booleans { ", and a change to one of its booleans is not seen" } else { "" };
        let message = format!("{}; placeholders stand in for its values{booleans}", self.problem.message);
        let hint = "what a `when` or a chart decides by those values may be wrong, even a destroy or its absence";
        Ok(Problem::new(Code::Unchecked, message).hint(hint).at(Location::new(&self.file, 1, 1)))
    }
}

impl Sops {
    pub fn failures(&self) -> Vec<Undecrypted> {
        self.failures.lock().clone()
    }

    pub fn has_decrypted(&self) -> bool {
        self.has_decrypted.load(Relaxed)
    }

    /// The file as it was before it was encrypted, if it was. What sops has not kept is among its errors.
    pub fn open(&self, parsed: Parsed, budget: &Budget) -> Parsed {
        self.open_with(parsed, None, budget)
    }

    /// The same for a file that may be a `.env` file. sops keeps the byte order mark and the carriage returns of one
    /// in its keys and values, so it needs the `bytes` as they were before parsing.
    pub fn open_variables(&self, parsed: Parsed, bytes: &[u8], budget: &Budget) -> Parsed {
        // The last line is sops' own, so a carriage return there was added later, as by git.
        let exact = str::from_utf8(bytes).ok().filter(|text| !text.ends_with("\r\n"));
        self.open_with(parsed, exact, budget)
    }

    fn open_with(&self, mut stored: Parsed, exact: Option<&str>, budget: &Budget) -> Parsed {
        let Some(format) = stored::read(&mut stored) else { return stored };
        let file = stored.file.clone();
        if format == Format::Ini {
            let problem = Problem::new(Code::AmbiguousInput, format!("{} is encrypted as INI", file.name));
            return Parsed { documents: Vec::new(), errors: vec![problem.hint(ENCRYPT_WHOLE)], ..stored };
        }
        let text = if format == Format::Dotenv { exact.unwrap_or(&file.text) } else { &file.text };
        let Some(plain) = self.decrypt(&file.name, text, format) else {
            // Of a file that is one value, not even the keys are known.
            let documents = if format == Format::Binary { Vec::new() } else { stored.documents };
            return with_placeholders(Parsed { documents, ..stored });
        };
        // Each format is printed as it came, and then read as the plain file would be.
        let mut plain = match format {
            Format::Yaml | Format::Json => read::parse(&file.name, plain, Quoting::Nothing, budget),
            _ => files::warn_if_empty(read::parse_variables(&file.name, plain, budget), Path::new(&file.name)),
        };
        let Restored { encrypted, respelled, problems } = restore(&mut plain, &stored, format, budget);
        plain.errors.extend(problems);
        if let Some(file) = Arc::get_mut(&mut plain.file) {
            file.is_decrypted = true;
            file.respelled = respelled;
        }
        Parsed { encrypted: Some(encrypted.into()), ..plain }
    }

    /// The same for a file whose every byte counts. `None` if it is not encrypted.
    pub fn open_bytes(&self, name: &str, bytes: &[u8]) -> Result<Option<Vec<u8>>, Problem> {
        if Ciphertext::find(&read::decode(bytes.into()).text).is_none() {
            return Ok(None);
        }
        let mut stored = read::parse_variables(name, bytes.into(), &Budget::default());
        match stored::read(&mut stored) {
            None => Ok(None),
            Some(Format::Binary) => {
                let placeholder = || placeholder::text(&stored.file.text).into();
                Ok(Some(self.decrypt(name, &stored.file.text, Format::Binary).unwrap_or_else(placeholder)))
            }
            Some(format) => {
                let message = format!(
                    "{name} is wanted as text, but sops has encrypted it as {}, which keeps its values and not its text",
                    format.name()
                );
                Err(Problem::new(Code::AmbiguousInput, message).hint(ENCRYPT_WHOLE))
            }
        }
    }

    fn decrypt(&self, name: &str, text: &str, format: Format) -> Option<Vec<u8>> {
        let types = ["input", "output"].map(|side| format!("--{side}-type={}", format.name()));
        let arguments = ["--decrypt", &types[0], &types[1], "/dev/stdin"].map(OsString::from);
        match program::run("sops", &arguments, text, &Secrets::default()) {
            Ok(plain) => {
                self.has_decrypted.store(true, Relaxed);
                return Some(plain);
            }
            Err(failure) => self.failures.lock().push(explain(failure, name, text)),
        }
        None
    }
}

fn explain(failure: Failure, name: &str, text: &str) -> Undecrypted {
    let is_damaged = SIGNS_OF_DAMAGE.into_iter().any(|sign| failure.says(sign));
    let problem = |cause: &str| Problem::new(Code::DecryptionFailed, format!("cannot decrypt {name}: {cause}"));
    let problem = if is_damaged {
        problem("it was changed after it was encrypted, so its MAC does not match")
            .hint("restore it from git, and make the change with `sops edit`")
    } else if failure.says("Failed to get the data key") {
        problem("sops has none of the keys that it is encrypted for")
            .hint("give sops a key, as with SOPS_AGE_KEY_FILE; `sops --decrypt` on the file says which it tried")
    } else {
        Problem { code: Code::DecryptionFailed, ..failure.explain("sops", &format!("decrypt {name}")) }
    };
    let has_booleans = text.contains(",type:bool]");
    let may_hide_changes = has_booleans || !has_only_named_objects(text);
    Undecrypted {
        file: name.into(),
        problem,
        is_damaged,
        has_booleans,
        may_hide_changes,
        digest: digest::of(text.as_bytes()),
    }
}

/// Then each placeholder stands in a field, where its change shows.
fn has_only_named_objects(text: &str) -> bool {
    let is_named = |object: &serde_json::Value| {
        let identity =
            [&object["apiVersion"], &object["kind"], &object["metadata"]["name"], &object["metadata"]["namespace"]];
        identity[..3].iter().all(|it| it.is_string())
            && identity.iter().all(|it| Ciphertext::find(json::text(it)).is_none())
    };
    read::documents("", text.into(), &Budget::default()).is_ok_and(|documents| documents.iter().all(is_named))
}

/// sops keeps the ciphertext of a value that is not edited, so a placeholder changes when its secret does.
fn with_placeholders(mut parsed: Parsed) -> Parsed {
    fn replace(node: &mut Node, found: &mut BTreeSet<Extent>) {
        if let Some(text) = node.as_str()
            && let Some(Ciphertext { type_name, .. }) = Ciphertext::find(text)
        {
            let kinds = [("int", Type::Integer), ("float", Type::Number), ("bool", Type::Boolean)];
            let kind = kinds.into_iter().find(|(known, _)| *known == type_name).map_or(Type::String, |(_, kind)| kind);
            node.content = Content::Scalar(placeholder::of(kind, text));
            found.insert(node.extent);
        }
        for child in node.children_mut() {
            replace(child, found);
        }
    }
    let mut encrypted = BTreeSet::new();
    for document in &mut parsed.documents {
        replace(document, &mut encrypted);
        fit_pull_secret(document);
    }
    Parsed { encrypted: Some(encrypted.into()), ..parsed }
}

/// The server takes only JSON for the logins of a registry.
fn fit_pull_secret(document: &mut Node) {
    for map in ["data", "stringData"] {
        for key in [".dockerconfigjson", ".dockercfg"] {
            let Some(node) = document.get_mut(map).and_then(|values| values.get_mut(key)) else { continue };
            let Some(text) = node.as_str().filter(|text| placeholder::is_one(text)) else { continue };
            let logins = serde_json::json!({text: {}}).to_string();
            node.content = Content::Scalar(if map == "data" { STANDARD.encode(logins) } else { logins }.into());
        }
    }
}
