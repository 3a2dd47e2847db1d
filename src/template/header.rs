//! The `Template` document.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use super::expr::{Globals, Scope, derive};
use super::field::{Errors, Field};
use super::files::FileEntry;
use super::known_fields;
use super::masked::Marked;
use super::read::{Content, Node, Parsed};
use super::vars::{Variables, is_within};
use crate::model::kind::LIST;
use crate::model::words::{did_you_mean, quoted};
use crate::model::{Code, EffectType, Naming, Policy, Problem, SetId, SourceFile, json};

const API_VERSION: &str = "kubeplan.dev/v1";

/// A header with its environment chosen. Its nodes still hold their expressions.
#[derive(Clone, Debug)]
pub struct Header {
    pub file: Arc<SourceFile>,
    pub name: Option<Node>,
    pub namespace: Option<Node>,
    pub contexts: Vec<String>,
    pub policy: Policy,
    pub includes: Vec<Node>,
    pub labels: Option<Node>,
    /// The template's, then the environment's.
    pub patches: Vec<Node>,
}

/// Other projects have a kind called `Template` too, so the group decides.
pub fn is_header(document: &Node) -> bool {
    match document.text_at("apiVersion") {
        Some(api_version) => {
            api_version.split('/').next().is_some_and(|group| ["kubeplan.dev", "kubeplan"].contains(&group))
        }
        None => matches!(document.text_at("kind"), Some("Template" | "Stack")),
    }
}

pub fn is_stack(header: &Node) -> bool {
    header.text_at("kind") == Some("Stack")
}

/// Removes the headers from among the documents, and from the lists among them.
pub fn take_headers(documents: &mut Vec<Node>) -> Vec<Node> {
    let mut headers: Vec<_> = documents.extract_if(.., |document| is_header(document)).collect();
    for document in documents.iter_mut().filter(|document| document.text_at("kind") == Some(LIST.name)) {
        if let Some(Content::List(items)) = document.get_mut("items").map(|items| &mut items.content) {
            headers.extend(take_headers(items));
        }
    }
    headers
}

/// Its values would not stay secret in variables and patches.
pub fn refuse_encrypted(parsed: &Parsed) -> Result<(), Problem> {
    if parsed.encrypted.is_none() || !parsed.documents.iter().any(is_header) {
        return Ok(());
    }
    let kind = if parsed.documents.iter().any(is_stack) { "Stack" } else { "Template" };
    let problem = Problem::new(Code::InvalidTemplate, format!("{} is a {kind}, and is encrypted", parsed.file.name));
    Err(problem.hint("encrypt only the files that it includes, its `varFiles` and its `valuesFiles`"))
}

/// The names of its environments, in the order in which they are written.
pub fn environment_names(document: &Node) -> Vec<String> {
    let environments = document.get("spec").and_then(|spec| spec.get("environments"));
    let mut entries = Vec::from_iter(environments.map_or(&[][..], Node::entries));
    entries.sort_by_key(|entry| entry.key_start);
    entries.into_iter().map(|entry| entry.key.clone()).collect()
}

/// Whether `--var` or a `.env` file can set one of its variables by this name.
pub fn declares(document: &Node, name: &str) -> bool {
    let variables = document.get("spec").and_then(|spec| spec.get("vars")).map_or(&[][..], Node::entries);
    variables.iter().any(|variable| is_within(name, &variable.key) || variable.value.text_at("fromEnv") == Some(name))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Root,
    /// It need not have the environment that is chosen.
    Module,
}

impl Header {
    /// Declares the header's variables in `variables`. `None` if the environment cannot be chosen.
    pub fn read(
        document: &Node,
        file: &Arc<SourceFile>,
        role: Role,
        variables: &mut Variables,
        globals: Globals,
        errors: &Errors,
    ) -> Option<Self> {
        let root = Field::new("Template", document, file, errors).only(known_fields::DOCUMENT);
        check_type(root);
        let metadata = root.get("metadata").map(|metadata| metadata.only(known_fields::METADATA));
        let spec = root.get("spec").map(|spec| spec.only(known_fields::SPEC));
        let entries = |key| spec.map(|spec| spec.entries_at(key)).unwrap_or_default();
        let mut header = Self {
            file: file.clone(),
            name: text(metadata, "name"),
            namespace: text(metadata, "namespace"),
            contexts: Vec::new(),
            policy: Policy { history: spec.and_then(|spec| spec.get("history")?.count()), ..Policy::default() },
            includes: spec.iter().flat_map(|spec| spec.items_at("include")).map(include).collect(),
            labels: spec.and_then(|spec| spec.get("labels")).map(|labels| labels.node.clone()),
            patches: spec.map(patches).unwrap_or_default(),
        };
        if let Some(spec) = spec {
            add_effect_rules(spec, &mut header.policy);
        }
        for declaration in entries("vars") {
            header.declare(declaration, variables, globals, errors);
        }
        let environments = entries("environments");
        let chosen = globals.reading.environment.as_deref();
        // Every environment is checked, so that a mistake in one shows before its turn comes.
        for environment in &environments {
            check_environment(*environment, variables, globals);
        }
        for environment in lineage(&environments, chosen) {
            header.enter(environment, variables, globals, errors);
        }
        let names: Vec<_> = environments.iter().map(|field| field.name).collect();
        let field = spec.and_then(|spec| spec.get("environments")).unwrap_or(root);
        let choice = if role == Role::Root { check_choice(chosen, &names) } else { Ok(()) };
        field.or_report(choice).map(|()| header)
    }

    fn declare(&self, declaration: Field, variables: &mut Variables, globals: Globals, errors: &Errors) {
        variables.declare(declaration, &globals.reading.budget);
        let Some(field) = declaration.get("fromFile") else { return };
        let Some(written) = self.path(field, globals, errors) else { return };
        let resolved = globals.allowed.resolve(&written);
        let read = resolved.and_then(|path| variables.read_from(declaration.name, &path, globals.reading, errors));
        match (read, variables.by_name.get_mut(declaration.name)) {
            // Another source may yet give it a value.
            (Err(problem), Some(variable)) if !globals.allowed.has(&written) => {
                variable.failure = Some(problem.at(field.location()))
            }
            (read, _) => drop(field.or_report(read)),
        }
    }

    /// Takes on what an environment says, over what those that it extends have said.
    fn enter(&mut self, environment: Field, variables: &mut Variables, globals: Globals, errors: &Errors) {
        for entry in var_files(environment) {
            let written = self.path(entry.path, globals, errors);
            if let Some(path) = written.and_then(|written| entry.resolve(&written, globals.allowed)) {
                entry.path.or_report(variables.read_file(&path, globals.reading, errors));
            }
        }
        for value in environment.entries_at("vars") {
            variables.set(value, Marked::public(value.node.to_value()), &globals.reading.budget);
        }
        if environment.get("context").is_some() {
            self.contexts = contexts(environment);
        }
        add_effect_rules(environment, &mut self.policy);
        self.policy.always_confirms |= always_confirms(environment);
        self.namespace = text(Some(environment), "namespace").or(self.namespace.take());
        self.patches.extend(patches(environment));
    }

    /// The path of a file of variables. It can use `env`, and no variable.
    fn path(&self, field: Field, globals: Globals, errors: &Errors) -> Option<String> {
        let node = Scope::new(&Variables::default(), globals).evaluated(field.node, None, &self.file, errors)?.0;
        Field::new(field.name, &node, &self.file, errors).text().map(String::from)
    }

    /// Its `name` or its `namespace`, and whether a secret went into that.
    pub fn own(&self, key: &str, variables: &Variables, globals: Globals, errors: &Errors) -> Option<(String, bool)> {
        let written = if key == "name" { self.name.as_ref()? } else { self.namespace.as_ref()? };
        let check = if key == "name" { check_name } else { check_namespace };
        let mut variables = variables.clone();
        derive(&mut variables, &self.file, globals);
        let (node, masked) = Scope::new(&variables, globals).evaluated(written, None, &self.file, errors)?;
        let field = Field::new(key, &node, &self.file, errors);
        let text = field.text()?;
        if let Some(masked) = &masked {
            globals.secrets.borrow_mut().add_name(text, json::text(&masked.value));
        }
        field.or_report(check(text, Code::InvalidTemplate)).map(|()| (text.to_owned(), masked.is_some()))
    }
}

/// Reports an `apiVersion` or a `kind` that is not the one of a `root` of this name.
pub fn check_type(root: Field) {
    for (key, wanted) in [("apiVersion", API_VERSION), ("kind", root.name)] {
        if let Some(field) = root.require(key).filter(|field| field.node.as_str() != Some(wanted)) {
            let message = format!("this version of kubeplan reads only `{key}: {wanted}`");
            let hint = (key == "kind").then(|| "a file that -f names may also have `kind: Stack`".into());
            field.report(Problem { hint, ..Problem::new(Code::InvalidTemplate, message) });
        }
    }
}

fn text(map: Option<Field>, key: &str) -> Option<Node> {
    map?.get(key).filter(|field| field.text().is_some()).map(|field| field.node.clone())
}

/// Reports its mistakes.
fn check_environment(environment: Field, variables: &mut Variables, globals: Globals) {
    environment.only(known_fields::ENVIRONMENT);
    contexts(environment);
    text(Some(environment), "namespace");
    patches(environment);
    always_confirms(environment);
    var_files(environment);
    add_effect_rules(environment, &mut Policy::default());
    for value in environment.entries_at("vars") {
        variables.warn_of_expression(value);
        variables.check(value, Marked::public(value.node.to_value()), &globals.reading.budget);
    }
}

fn var_files(environment: Field<'_>) -> Vec<FileEntry<'_>> {
    environment.items_at("varFiles").into_iter().filter_map(|it| FileEntry::read(it, known_fields::VAR_FILE)).collect()
}

fn always_confirms(environment: Field) -> bool {
    environment.get("confirm").and_then(|it| it.one_of(&[("always", true)])).is_some()
}

fn contexts(environment: Field) -> Vec<String> {
    let names = one_or_more(environment.get("context"));
    if names.is_empty()
        && let Some(field) = environment.get_or_null("context")
    {
        field.refuse("`context` names no context", "name one, or remove it to allow any");
    }
    names.iter().filter_map(Field::text).map(String::from).collect()
}

/// The `deny` and the `allow` of the `spec`, or of an environment.
fn add_effect_rules(owner: Field, policy: &mut Policy) {
    let deny = Vec::from_iter(one_or_more(owner.get("deny")).iter().filter_map(|it| it.one_of(&EffectType::NAMES)));
    let mut allow = Vec::new();
    for field in one_or_more(owner.get("allow")) {
        match field.one_of(&EffectType::NAMES) {
            Some(name) if deny.contains(&name) => {
                field.refuse(format!("{name} is both in `deny` and in `allow`"), "remove it from one of them");
            }
            name => allow.extend(name),
        }
    }
    policy.add(&deny, &allow);
}

pub fn one_or_more(field: Option<Field>) -> Vec<Field> {
    match field {
        Some(list) if matches!(list.node.content, Content::List(_)) => list.items(),
        one => Vec::from_iter(one),
    }
}

fn include(entry: Field) -> Node {
    if entry.node.as_str().is_none() {
        check_written(entry.only(known_fields::INCLUDE).get("helm"), known_fields::HELM);
        check_written(entry.get("kustomize"), known_fields::KUSTOMIZE);
    }
    entry.node.clone()
}

/// The `patches` of the `spec`, or of an environment.
fn patches(owner: Field) -> Vec<Node> {
    let mut nodes = Vec::new();
    for patch in owner.items_at("patches") {
        let patch = patch.with_code(Code::InvalidPatch);
        check_written(Some(patch), known_fields::PATCH);
        check_written(patch.get("target"), known_fields::TARGET);
        nodes.push(patch.node.clone());
    }
    nodes
}

/// Checks the fields of a map now, even if it is never used. One that an expression makes is checked once it is made.
fn check_written(map: Option<Field>, known: &[&str]) {
    if let Some(map) = map.filter(|map| map.node.as_str().is_none()) {
        map.only(known);
    }
}

pub fn check_choice(chosen: Option<&str>, names: &[&str]) -> Result<(), Problem> {
    let choices = format!("pass -e with one of: {}", names.join(", "));
    match chosen {
        None if names.is_empty() => Ok(()),
        None => Err(Problem::new(Code::Usage, "the template has environments, and none is chosen").hint(choices)),
        Some(name) if names.contains(&name) => Ok(()),
        Some(name) => Err(Problem::new(Code::Usage, format!("unknown environment `{name}`")).hint(match names {
            [] => "the template has no environments: leave out -e".into(),
            _ => did_you_mean(name, names.iter().copied()).unwrap_or(choices),
        })),
    }
}

/// The chosen environment after those that it extends, the furthest first. The `extends` of all the others are checked too.
fn lineage<'a>(all: &[Field<'a>], chosen: Option<&str>) -> Vec<Field<'a>> {
    let by_name = HashMap::<_, _>::from_iter(all.iter().map(|environment| (environment.name, *environment)));
    let chosen = chosen.and_then(|name| by_name.get(name));
    let mut lineage = Vec::new();
    // Each environment is visited once, by the first walk that reaches it.
    let mut walk_of = HashMap::new();
    for (walk, start) in chosen.into_iter().chain(all).enumerate() {
        let mut environment = *start;
        while let Entry::Vacant(unvisited) = walk_of.entry(environment.name) {
            unvisited.insert(walk);
            if walk == 0 && chosen.is_some() {
                lineage.push(environment);
            }
            let Some(field) = environment.get("extends") else { break };
            let Some(name) = field.text() else { break };
            let Some(parent) = by_name.get(name) else {
                let problem =
                    Problem::new(Code::InvalidTemplate, format!("there is no environment `{name}` to extend"));
                field.report(Problem { hint: did_you_mean(name, all.iter().map(|other| other.name)), ..problem });
                break;
            };
            if walk_of.get(name) == Some(&walk) {
                field.refuse(
                    format!("the environment `{name}` extends itself, which is a cycle"),
                    "remove one `extends`",
                );
            }
            environment = *parent;
        }
    }
    lineage.reverse();
    lineage
}

/// Whether a set can have this name and namespace, which come from the command line.
pub fn check_set(set: &SetId) -> Result<(), Problem> {
    check_name(&set.name, Code::Usage)?;
    check_namespace(&set.namespace, Code::Usage)
}

pub fn check_stack_name(name: &str) -> Result<(), Problem> {
    check_name_of("a Stack", name, Code::Usage)
}

/// The code depends on who gave the name: a flag or the Template.
pub fn check_name(name: &str, code: Code) -> Result<(), Problem> {
    check_name_of("a set", name, code)
}

/// A Stack's name follows the same rule as a set's.
pub fn check_name_of(owner: &str, name: &str, code: Code) -> Result<(), Problem> {
    if Naming::Subdomain.allows(name) && name.len() <= 63 {
        return Ok(());
    }
    Err(Problem::new(code, format!("{} cannot be the name of {owner}", quoted(name)))
        .hint("use at most 63 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"))
}

pub fn check_namespace(namespace: &str, code: Code) -> Result<(), Problem> {
    if Naming::Label.allows(namespace) {
        return Ok(());
    }
    Err(Problem::new(code, format!("{} cannot be the name of a namespace", quoted(namespace)))
        .hint(Naming::Label.rule()))
}
