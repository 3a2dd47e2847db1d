//! What `helmfile build` prints of each file, and which of its settings are honoured.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::model::{Code, Problem, json};
use crate::template::sources::Login;

/// Those of a release or of `helmDefaults` that are honoured, or that helmfile has applied already.
const HONOURED: &str = "name namespace chart chartPath directory version devel labels needs installed condition values \
    secrets set setString env valuesTemplate setTemplate valuesPathPrefix installedTemplate conditionTemplate \
    waitTemplate verifyTemplate inherit missingFileHandler missingFileHandlerConfig jsonPatches strategicMergePatches \
    kubeContext createNamespace wait waitForJobs timeout apiVersions kubeVersion plainHttp skipCRDs skipDeps skipRefresh \
    disableValidation disableValidationOnInstall disableAutoDetectedKubeVersionForDiff deleteWait";

/// Without these a sync makes the same objects. Any other setting is taken to change the result.
const HARMLESS: [(&str, &str); 8] = [
    ("atomic rollbackOnFailure cleanupOnFail", "for the same effect, pass --rollback-on-failure"),
    ("force updateStrategy", "to replace what cannot be updated, pass --allow-replace"),
    ("takeOwnership forceConflicts adopt", "to take objects over, pass --adopt"),
    ("historyMax", "pass --history"),
    ("deleteTimeout waitRetries", "pass --timeout"),
    (
        "diffArgs suppressDiff suppressOutputLineRegex",
        "plans mask secrets by themselves, and --summary hides all diffs",
    ),
    ("disableOpenAPIValidation skipSchemaValidation insecureSkipTLSVerify", "what it would let pass is an error"),
    (
        "description unitTests cascade keyring serverSide syncReleaseLabels trackMode trackTimeout trackLogs \
         trackFailedLogs trackKinds skipKinds trackResources trackFailOnError kubedogQPS kubedogBurst helmStuckGrace",
        "it only concerns how Helm and helmfile go about their work",
    ),
];

pub struct State {
    pub file: PathBuf,
    /// The folder of that.
    pub folder: PathBuf,
    pub document: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Repository {
    pub name: String,
    #[serde(default)]
    pub url: String,
    #[serde(default)]
    pub oci: bool,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// A release as one state has it.
#[derive(Clone, Copy)]
pub struct Spec<'a> {
    pub state: &'a State,
    pub fields: &'a Value,
}

pub fn parse(output: &[u8]) -> Result<Vec<State>, Problem> {
    let text = format!("\n{}", String::from_utf8_lossy(output));
    let mut states = Vec::new();
    for section in text.split("\n---\n#  Source: ").skip(1) {
        let (file, yaml) = section.split_once('\n').unwrap_or_default();
        // Through YAML's own values, whose keys may be numbers.
        let document =
            serde_yaml::from_str::<serde_yaml::Value>(yaml).ok().and_then(|it| serde_json::to_value(it).ok());
        let unreadable = || Problem::new(Code::ProgramFailed, format!("cannot read what helmfile has made of {file}"));
        let document = document.ok_or_else(unreadable)?;
        // Where `filepath` is absolute, the comment has its folder twice.
        let own = Some(Path::new(json::text(&document["filepath"]))).filter(|path| path.is_absolute());
        let file = own.unwrap_or(Path::new(file)).to_owned();
        states.push(State { folder: file.with_file_name(""), file, document });
    }
    Ok(states)
}

impl State {
    pub fn releases(&self) -> impl Iterator<Item = Spec<'_>> {
        json::items(&self.document["releases"]).iter().map(|fields| Spec { state: self, fields })
    }

    pub fn repositories(&self) -> Vec<Repository> {
        Vec::deserialize(&self.document["repositories"]).unwrap_or_default()
    }
}

impl Repository {
    pub fn address(&self) -> String {
        let url = self.url.trim_end_matches('/');
        if self.oci && !url.starts_with("oci://") { format!("oci://{url}") } else { url.into() }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.rest.get(flag).is_some_and(is_set)
    }

    /// As in helmfile, `NAME_USERNAME` and `NAME_PASSWORD` stand in for what the file leaves out.
    pub fn login(&self, folder: &Path) -> Login {
        let text = |key: &str| self.rest.get(key).and_then(json::scalar_text).map(String::from);
        let credential = |key: &str| {
            text(key).or_else(|| std::env::var(format!("{}_{key}", self.name.replace('-', "_")).to_uppercase()).ok())
        };
        let files = [("caFile", "ca-file"), ("certFile", "cert-file"), ("keyFile", "key-file")];
        Login {
            name: self.name.clone(),
            url: self.address(),
            account: credential("username").zip(credential("password")),
            files: files.into_iter().filter_map(|(key, flag)| Some((flag, folder.join(text(key)?)))).collect(),
            passes_credentials: self.has("passCredentials"),
            skips_verification: self.has("skipTLSVerify"),
        }
    }
}

impl<'a> Spec<'a> {
    /// Its own, or that of `helmDefaults`.
    pub fn setting(&self, key: &str) -> &'a Value {
        self.fields.get(key).unwrap_or(&self.state.document["helmDefaults"][key])
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.fields[key].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    pub fn name(&self) -> &'a str {
        self.text("name").unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&'a str> {
        self.state.document["namespace"].as_str().or(self.text("namespace"))
    }

    /// The one that `needs` go by.
    pub fn own_context(&self) -> Option<&'a str> {
        self.state.document["kubeContext"].as_str().or(self.text("kubeContext"))
    }

    pub fn context(&self, environment: &str) -> Option<&'a str> {
        let of_environment = self.state.document["environments"][environment]["kubeContext"].as_str();
        self.own_context().or(of_environment).or(self.setting("kubeContext").as_str())
    }

    pub fn is_enabled(&self) -> bool {
        let Some(condition) = self.text("condition") else { return true };
        json::at(&self.state.document["renderedvalues"], &Vec::from_iter(condition.split('.'))) == true
    }

    /// The files here that an entry of its `values`, `secrets` or patches names. It may be a pattern.
    pub fn files(&self, entry: &Value) -> Vec<PathBuf> {
        let Some(name) = entry.as_str() else { return Vec::new() };
        let folder = PathBuf::from(glob::Pattern::escape(&self.state.folder.to_string_lossy()));
        let pattern = folder.join(format!("{}{name}", self.text("valuesPathPrefix").unwrap_or_default()));
        let found = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten();
        found.filter_map(|path| path.canonicalize().ok()).collect()
    }

    pub fn is_rendered(&self) -> bool {
        self.is_enabled() && self.fields["installed"] != false
    }

    /// Whether an entry of the `needs` of `other` names it.
    pub fn is_named(&self, need: &str, other: &Self) -> bool {
        let mut parts = need.rsplitn(3, '/').map(|part| Some(part).filter(|part| !part.is_empty()));
        parts.next().flatten() == Some(self.name())
            && parts.next().unwrap_or(other.namespace()) == self.namespace()
            && parts.next().unwrap_or(other.own_context()) == self.own_context()
    }

    pub fn labels(&self) -> BTreeMap<String, String> {
        let common = json::entries(&self.state.document["commonLabels"]);
        let written = common.chain(json::entries(&self.fields["labels"])).map(|(key, it)| (&**key, json::text(it)));
        let chart = self.text("chart").and_then(|chart| chart.rsplit('/').next()).unwrap_or_default();
        let own = [("name", self.name()), ("namespace", self.namespace().unwrap_or_default()), ("chart", chart)];
        own.into_iter().chain(written).map(|(key, text)| (key.into(), text.into())).collect()
    }

    /// Each setting that is not honoured, with what to do instead if the objects are the same without it.
    pub fn ignored(&self) -> BTreeMap<&'a str, Option<&'static str>> {
        let is_among = |names: &str, key: &str| names.split_whitespace().any(|name| name == key);
        let mut ignored = BTreeMap::new();
        for (key, _) in json::entries(self.fields).chain(json::entries(&self.state.document["helmDefaults"])) {
            let value = self.setting(key);
            if !is_among(HONOURED, key) && is_set(value) && (key != "hooks" || has_unrun_hooks(value)) {
                ignored.insert(&**key, HARMLESS.iter().find(|(names, _)| is_among(names, key)).map(|(_, hint)| *hint));
            }
        }
        if has_unrun_hooks(&self.state.document["hooks"]) {
            ignored.insert("hooks", None);
        }
        ignored
    }
}

/// helmfile itself runs those for `prepare` and `cleanup`, while it is evaluated.
fn has_unrun_hooks(hooks: &Value) -> bool {
    let mut events = json::items(hooks).iter().flat_map(|hook| json::items(&hook["events"]));
    events.any(|event| event != "prepare" && event != "cleanup")
}

pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_on) => *is_on,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        _ => json::children(value).next().is_some(),
    }
}
