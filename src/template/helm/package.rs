//! The copy of a chart that Helm is given. It renders what the chart does, and speaks with kubeplan while it does so.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::actions;
use super::calls::{FUNCTIONS, Function};
use super::contents::{is_template, unpacked_name};

pub type Files = BTreeMap<String, Vec<u8>>;

const NOTES: &str = "templates/NOTES.txt";
/// Go gives the entries of a map in a random order.
const MAP_FUNCTIONS: [&str; 2] = ["keys", "values"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    /// With a relay to speak through.
    Plan,
    Preview,
    /// As it is.
    Render,
    /// It prints only its values, as the `data` of one object.
    Values,
}

/// What a chart leaves to chance, as far as its text shows.
#[derive(Clone, Copy, Default)]
pub struct Chance {
    in_templates: bool,
    /// In a text that may go through `tpl`.
    pub in_texts: bool,
    /// With no relay, two renderings may differ all the same.
    differs_offline: bool,
    reads_revision: bool,
    /// In a way that kubeplan is not told of.
    pub may_read_clock: bool,
}

impl Chance {
    pub fn of(files: &Files) -> Self {
        let mut chance = Self::default();
        for (path, bytes) in files {
            let text = &*String::from_utf8_lossy(bytes);
            chance.reads_revision |= text.contains(".Revision") || text.contains("\"Revision\"");
            if !is_template(path) {
                chance.add_text(text);
                continue;
            }
            for name in actions::functions(text) {
                let is_made_up = Function::named(name).is_some();
                chance.in_templates |= is_made_up || MAP_FUNCTIONS.contains(&name);
                // See `kubeplan.offline`.
                chance.differs_offline |= is_made_up && name != "now" && !name.starts_with("rand");
            }
            chance.may_read_clock |= actions::may_read_clock(text);
            chance.in_texts |= actions::has_string_that_makes_up(text);
        }
        chance
    }

    /// For a text that is no template as a whole, such as values: any of its lines may go through `tpl`, as YAML quotes it.
    pub fn add_text(&mut self, text: &str) {
        if !text.contains("{{") {
            return;
        }
        let line_makes_up = |line: &str| line.contains("{{") && actions::makes_up(&line.replace('\\', ""));
        self.in_texts |= actions::makes_up(text) || text.lines().any(line_makes_up);
        self.may_read_clock |= actions::may_read_clock(&text.replace('\\', ""));
        self.differs_offline |= actions::functions(text).iter().any(|name| MAP_FUNCTIONS.contains(name));
    }

    /// Whether a preview needs a second rendering to find what is random.
    pub fn may_differ_offline(self) -> bool {
        self.differs_offline || self.in_texts
    }
}

pub fn adapt(mut files: Files, purpose: Purpose, chance: Chance) -> Files {
    if purpose == Purpose::Values {
        files.retain(|path, _| !is_template(path) && !path.ends_with("values.schema.json"));
        let object =
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {{ toJson .Values | b64enc | quote }} }";
        files.insert("templates/values.yaml".into(), object.into());
        return files;
    }
    let Chance { in_templates, in_texts, reads_revision, .. } = chance;
    let is_online = purpose == Purpose::Plan;
    // A text may also come from a `lookup`, or be put together.
    let covers_tpl = in_texts || is_online;
    if purpose == Purpose::Render || !is_online && !in_templates && !covers_tpl {
        return files;
    }
    for (_, bytes) in files.iter_mut().filter(|(path, _)| is_template(path)) {
        let text = String::from_utf8_lossy(bytes);
        let rewritten = actions::rewrite(&text, covers_tpl);
        if rewritten != text {
            *bytes = rewritten.into();
        }
    }
    let ask = if is_online { "online" } else { "offline" };
    let mut helpers = format!(r#"{{{{ define "kubeplan.ask" }}}}{{{{ include "kubeplan.{ask}" . }}}}{{{{ end }}}}"#);
    helpers.extend(FUNCTIONS.map(Function::definition));
    let names = [&FUNCTIONS.map(|it| it.name)[..], &MAP_FUNCTIONS, &["tpl"]].concat().join("|");
    helpers += &format!(r#"{{{{ define "kubeplan.rewritten" }}}}\b({names})\b{{{{ end }}}}"#);
    files.insert("templates/_kubeplan.tpl".into(), (helpers + include_str!("helpers.tpl")).into());
    if is_online {
        // Helm renders the deepest template first, and all of them share `.Release`.
        let depth = files.keys().map(|path| path.matches('/').count()).max().unwrap_or_default();
        let revision = format!(r#"include "kubeplan.ask" (dict "revision" {reads_revision}) | atoi"#);
        let text = format!(r#"{{{{ $_ := set .Release "Revision" ({revision}) }}}}"#);
        files.insert(format!("templates/{}revision.yaml", "kubeplan/".repeat(depth)), text.into());
    }
    if is_online && let Some(notes) = files.remove(NOTES) {
        let text =
            r#"{{ include "kubeplan.ask" (dict "notes" (include (print .Template.BasePath "/_NOTES.txt") .)) }}"#;
        files.insert("templates/_NOTES.txt".into(), notes);
        files.insert(NOTES.into(), text.into());
    }
    files
}

/// As a package, since Helm would apply `.helmignore` to the subcharts in a folder.
pub fn write(files: &Files, path: &Path) -> io::Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(BufWriter::new(File::create(path)?), Compression::none()));
    // Helm refuses a package with a name such as the `..data` of a mounted ConfigMap.
    for (name, bytes) in files.iter().filter(|(name, _)| !name.starts_with("..")) {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        archive.append_data(&mut header, format!("chart/{}", unpacked_name(name)), &bytes[..])?;
    }
    archive.into_inner()?.finish()?.flush()
}
