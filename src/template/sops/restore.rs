//! sops stores values, and not how they were written. So its output may mean something else than the plain file did.
//! This restores the meaning where only one is possible, and refuses the value where there are two.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::stored::{Ciphertext, Format, has_content, only_data};
use crate::model::limits::Budget;
use crate::model::{Code, Extent, FieldPath, Gvk, Problem, SourceFile};
use crate::schema::Schema;
use crate::template::read::{self, Content, Node, Parsed, Quoting};

pub const ENCRYPT_WHOLE: &str = "to have every byte kept, encrypt the plain file with `sops encrypt --input-type \
                                 binary --output-type binary`, under a name that does not end in .json";

/// From here on a float cannot hold every whole number.
const LARGEST_EXACT_FLOAT: f64 = 9_007_199_254_740_992.0;

/// sops writes every date and time in this form, and quotes a text that looks like one.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$").expect("the pattern is valid")
});

#[derive(Default)]
pub struct Restored {
    /// The scalars that are secret: all but those that the stored file shows.
    pub encrypted: BTreeSet<Extent>,
    /// See [`SourceFile::respelled`].
    pub respelled: BTreeSet<Extent>,
    pub problems: Vec<Problem>,
}

/// `plain` is what sops has printed for `stored`.
pub fn restore(plain: &mut Parsed, stored: &Parsed, format: Format, budget: &Budget) -> Restored {
    let unknown_schema = Schema::of(&Gvk::new("", ""), &Value::Null);
    let mut walk = Walk { format, printed: &plain.file, stored: &stored.file, found: Restored::default() };
    if format != Format::Binary {
        plain.documents.retain(has_content);
    }
    for (index, document) in plain.documents.iter_mut().enumerate() {
        let stored = if format == Format::Binary { None } else { stored.documents.get(index) };
        walk.node(document, stored, unknown_schema, &FieldPath::root());
    }
    let mut found = walk.found;
    let name = &plain.file.name;
    if format == Format::Yaml && !plain.errors.is_empty() {
        let message =
            format!("sops prints {name} as YAML that cannot be read, as it does with some texts of many lines");
        found.problems.push(Problem::new(Code::AmbiguousInput, message).hint(ENCRYPT_WHOLE));
    }
    let is_a_file = |text: &str| {
        let documents = read::parse("", text.into(), Quoting::Nothing, budget).documents;
        documents.iter().any(|document| !document.entries().is_empty())
    };
    if format != Format::Binary && only_data(plain).is_some_and(is_a_file) {
        let message = format!("{name} holds only `data`, which may be one of its keys or the whole file");
        found.problems.push(Problem::new(Code::AmbiguousInput, message).hint(ENCRYPT_WHOLE));
    }
    found
}

struct Walk<'a> {
    format: Format,
    printed: &'a SourceFile,
    stored: &'a SourceFile,
    found: Restored,
}

/// Why a value cannot be trusted. No message repeats the value.
struct Loss {
    cause: &'static str,
    fix: &'static str,
}

const BOOLEAN_OR_TEXT: Loss = Loss {
    cause: "is a word such as `yes` or `off`, and sops does not keep the quotes that tell text from a boolean",
    fix: "if it is a boolean, write `true` or `false` with `sops edit`; or, ",
};
const REWRITTEN_TIME: Loss =
    Loss { cause: "is a date or a time without quotes, which sops has rewritten", fix: QUOTE_IT };
const ROUNDED: Loss = Loss { cause: "is a number that sops may have rounded", fix: QUOTE_IT };
const BLANK_LINES: Loss = Loss {
    cause: "has several lines, of which sops drops the empty ones",
    fix: "write it on one line, in double quotes and with `\\n`; or, ",
};
const MISPRINTED: Loss =
    Loss { cause: "is not printed by sops as it was encrypted, as happens to some texts of many lines", fix: "" };
const QUOTE_IT: &str = "with `sops edit`, write it as it was, in quotes; or, ";

impl Walk<'_> {
    fn node(&mut self, plain: &mut Node, stored: Option<&Node>, schema: Schema, path: &FieldPath) {
        let kind =
            plain.text_at("apiVersion").zip(plain.text_at("kind")).map(|(version, kind)| Gvk::new(version, kind));
        match &mut plain.content {
            Content::List(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.node(item, stored.and_then(|list| list.items().get(index)), schema.item(), &path.index(index));
                }
            }
            Content::Map(entries) => {
                for entry in entries {
                    let stored = stored.and_then(|map| map.get(&entry.key));
                    let schema = kind.as_ref().map_or(schema, |kind| object_schema(kind, &entry.key));
                    self.node(&mut entry.value, stored, schema.field(&entry.key), &path.key(&entry.key));
                }
            }
            _ => self.scalar(plain, stored, schema, path),
        }
    }

    fn scalar(&mut self, plain: &mut Node, stored: Option<&Node>, schema: Schema, path: &FieldPath) {
        let is_shown = stored.is_some_and(|stored| stored.to_value() == plain.to_value());
        if !is_shown {
            self.found.encrypted.insert(plain.extent);
        }
        let ciphertext = stored.and_then(Node::as_str).and_then(Ciphertext::find);
        let loss = match self.format {
            Format::Yaml if !is_shown && !ciphertext.as_ref().is_some_and(|it| fits(it, plain)) => Some(MISPRINTED),
            Format::Yaml => self.yaml_scalar(plain, schema),
            Format::Json => self.json_scalar(plain, ciphertext),
            Format::Dotenv => self.printed.text[plain.extent.range()].contains('\n').then_some(BLANK_LINES),
            Format::Ini | Format::Binary => None,
        };
        if let Some(Loss { cause, fix }) = loss {
            let location = stored.map_or(self.printed.locate(plain.extent), |it| self.stored.locate(it.extent));
            let problem = Problem::new(Code::AmbiguousInput, format!("`{path}` {cause}")).at(location);
            self.found.problems.push(problem.hint(format!("{fix}{ENCRYPT_WHOLE}")));
        }
    }

    /// Where Kubernetes takes only one type, the plain file had that type or did not work.
    fn yaml_scalar(&mut self, plain: &mut Node, schema: Schema) -> Option<Loss> {
        match (&plain.content, schema.type_name()) {
            (Content::Bare(text), _) if TIMESTAMP.is_match(text) => return Some(REWRITTEN_TIME),
            (Content::Bare(text), Some("string")) => plain.content = Content::Scalar(text.as_str().into()),
            (Content::Scalar(Value::String(text)), Some("boolean")) => {
                plain.content = Content::Scalar(read::boolean(text)?.into());
            }
            (Content::Scalar(Value::String(text)), None) if is_boolean_only_to_kubernetes(text) => {
                return Some(BOOLEAN_OR_TEXT);
            }
            (Content::Bare(_) | Content::Scalar(Value::Number(_) | Value::Bool(_)), None) => {
                self.found.respelled.insert(plain.extent);
            }
            _ => {}
        }
        None
    }

    fn json_scalar(&mut self, plain: &Node, ciphertext: Option<Ciphertext>) -> Option<Loss> {
        let Content::Scalar(Value::Number(number)) = &plain.content else { return None };
        if !number.is_i64() {
            self.found.respelled.insert(plain.extent);
        }
        let is_exact =
            number.as_f64()?.abs() < LARGEST_EXACT_FLOAT || ciphertext.is_some_and(|it| it.type_name == "int");
        (!is_exact).then_some(ROUNDED)
    }
}

/// sops' YAML printer loses or adds blanks at the start of some texts, and prints others as null.
fn fits(ciphertext: &Ciphertext, plain: &Node) -> bool {
    ciphertext.type_name != "str" || plain.as_str().is_some_and(|text| text.len() == ciphertext.length)
}

/// `true` and `false` are booleans to sops too, so it keeps their quotes.
fn is_boolean_only_to_kubernetes(text: &str) -> bool {
    read::boolean(text).is_some() && !["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// The schema in which to look up `field` of an object. Every kind has the same metadata, also one that is not built in.
fn object_schema(kind: &Gvk, field: &str) -> Schema<'static> {
    let secret = Gvk::new("v1", "Secret");
    Schema::of(if field == "metadata" { &secret } else { kind }, &Value::Null)
}
