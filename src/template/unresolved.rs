//! What another tool should have replaced or acted on: ciphertext, a reference to a secret, or a hook that kubeplan does
//! not know. The server would take each as it is, and the first to notice would be a Pod.

use std::io::Read;
use std::sync::LazyLock;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use flate2::read::GzDecoder;
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use super::sops::{Ciphertext, is_for_an_operator};
use crate::model::limits::{Budget, Cost};
use crate::model::words::quoted;
use crate::model::{ALLOW_CIPHERTEXT, Code, FieldPath, Hook, Manifest, Problem, Segment, json};

/// How many encodings may lie over each other. A login in a pull secret that is in a ConfigMap has three.
const DEPTH: usize = 5;
const UNZIPPED_BYTES: u64 = 16 << 20;

/// Other tools that encrypt files in a repository, by how their files begin.
static ENCRYPTED_FILES: LazyLock<[(&str, Regex); 3]> = LazyLock::new(|| {
    [
        ("git-crypt", pattern(r"\x00GITCRYPT\x00")),
        ("Ansible Vault", pattern(r"\$ANSIBLE_VAULT;1\.[0-9];AES256\S*\s+[0-9a-f]{80}")),
        ("age", pattern(r"age-encryption\.org/v1\n-> ")),
    ]
});

static REFERENCES: LazyLock<[(&str, Regex); 3]> = LazyLock::new(|| {
    [
        ("vals", pattern(r"(?:secret)?ref\+[a-z0-9]+://[^\s`…]*[^\s`….]")),
        ("argocd-vault-plugin", pattern(r"(?:<|\\u003c)path:[^#\s<>]+#[^<>\n]+?(?:>|\\u003e)")),
        ("1Password", pattern(r#"(?:^|[\s"'=])op://[^/\n]+/[^/\n]+/[^\s`]+"#)),
    ]
});
/// With this annotation, argocd-vault-plugin also replaces a bare `<key>`.
const VAULT_PLUGIN_PATH: &str = "avp.kubernetes.io/path";
static VAULT_PLUGIN_KEY: LazyLock<Regex> = LazyLock::new(|| pattern(r"<[\w.-]+(?: *\|[^<>\n]+)?>"));

/// It may be broken into lines, as kustomize and `base64` do.
static BASE64_TEXT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[[:alnum:]+/]{14,}(?:(?:\r?\n|\\n)[ \t]*[[:alnum:]+/]+)*"));
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// The problems of a final object, which no patch will change any more.
pub fn check(manifest: &Manifest, budget: &Budget) -> impl Iterator<Item = Problem> {
    let is_allowed = manifest.body["metadata"]["annotations"][ALLOW_CIPHERTEXT] == "true";
    let value = if is_allowed { None } else { ciphertext(manifest, budget).or_else(|| reference(manifest, budget)) };
    value.into_iter().chain(unknown_hook(manifest))
}

fn ciphertext(manifest: &Manifest, budget: &Budget) -> Option<Problem> {
    if is_for_an_operator(&manifest.gvk.kind) {
        return None;
    }
    let (path, tool) = search(&manifest.body, Marker { find: &encrypted_by, shortest: 22, budget })?;
    let message = format!("{} {}: `{path}` is still encrypted by {tool}", manifest.gvk.kind, manifest.name);
    let hint = if tool == "sops" {
        "kubeplan decrypts whole files that a Template or -f names, and not what kustomize, a chart or `file()` reads: \
         include the encrypted file itself, or read it with `fromFile` or `valuesFiles`"
    } else {
        "decrypt the file before kubeplan runs, or encrypt it with sops; if it is meant to stay encrypted, annotate \
         the object with `kubeplan.dev/allow-ciphertext: \"true\"`"
    };
    Some(manifest.problem(Code::Ciphertext, &path, message).hint(hint))
}

fn encrypted_by(text: &str) -> Option<&'static str> {
    if Ciphertext::find(text).is_some() {
        return Some("sops");
    }
    ENCRYPTED_FILES.iter().find(|(_, start)| start.is_match(text)).map(|(tool, _)| *tool)
}

/// Only a Secret is searched. Elsewhere a reference may be for an operator or for the program in the Pod.
fn reference(manifest: &Manifest, budget: &Budget) -> Option<Problem> {
    if !manifest.gvk.group_kind().is_secret() {
        return None;
    }
    let has_vault_path = manifest.body["metadata"]["annotations"][VAULT_PLUGIN_PATH].is_string();
    let find = |text: &str| {
        if has_vault_path && VAULT_PLUGIN_KEY.is_match(text) { Some("argocd-vault-plugin") } else { referred_by(text) }
    };
    for field in ["data", "stringData"] {
        let Some((mut path, tool)) = search(&manifest.body[field], Marker { find: &find, shortest: 3, budget }) else {
            continue;
        };
        path.0.insert(0, Segment::Key(field.into()));
        let message =
            format!("Secret {}: `{path}` holds a reference for {tool}, which kubeplan does not resolve", manifest.name);
        let hint = "give the value itself, in a secret variable or a sops file; if the reference is meant to reach the \
                    cluster, annotate the Secret with `kubeplan.dev/allow-ciphertext: \"true\"`";
        return Some(manifest.problem(Code::UnresolvedReference, &path, message).hint(hint));
    }
    None
}

fn referred_by(text: &str) -> Option<&'static str> {
    for (tool, reference) in &*REFERENCES {
        if !reference.is_match(text) {
            continue;
        }
        for line in text.lines() {
            if reference.find_iter(line).any(|found| !is_prose(&line[..found.start()], &line[found.end()..])) {
                return Some(tool);
            }
        }
    }
    None
}

/// Whether what lies between `before` and `after` on its line is in a comment or in a sentence, and so is no value.
fn is_prose(before: &str, after: &str) -> bool {
    let is_word = |word: &str| word.trim_end_matches(',').chars().all(char::is_alphabetic);
    let words_before = before.split_whitespace().rev().take_while(|word| is_word(word)).count();
    let words_after = after.split_whitespace().take_while(|word| is_word(word)).count();
    let is_comment = ["#", "//", ";"].iter().any(|start| before.trim_start().starts_with(start));
    // The lines of a `.netrc` or of SQL are words too.
    let mut start = before.trim_start().chars();
    let is_sentence = start.next().is_some_and(char::is_uppercase) && start.next().is_some_and(char::is_lowercase);
    is_comment || before.ends_with('`') || is_sentence && words_before > 0 && words_before + words_after > 2
}

/// An error, and not a hook that is left out: that would prune the object if an earlier sync has made it.
fn unknown_hook(manifest: &Manifest) -> Option<Problem> {
    let keys = ["metadata", "annotations", Hook::unknown_annotation(&manifest.body)?];
    let message = format!(
        "{} {}: {} is not a value of `{}` that kubeplan knows, so there is no telling when this hook is to run",
        manifest.gvk.kind,
        manifest.name,
        quoted(json::text(json::at(&manifest.body, &keys))),
        keys[2]
    );
    let hint = "correct it, or remove the annotation to make an ordinary object; a patch can do either";
    Some(manifest.problem(Code::InvalidAnnotation, &FieldPath::of(&keys), message).hint(hint))
}

/// What to search for.
#[derive(Clone, Copy)]
struct Marker<'a> {
    /// Names the tool whose marker is in a text.
    find: &'a dyn Fn(&str) -> Option<&'static str>,
    /// No text of fewer bytes holds one. Most keys and values are that short, and need no decoding.
    shortest: usize,
    /// It pays for what is decoded.
    budget: &'a Budget,
}

/// The first key or text under `value` that holds the marker, in any encoding.
fn search(value: &Value, marker: Marker) -> Option<(FieldPath, &'static str)> {
    let within = |segment, (mut path, tool): (FieldPath, _)| {
        path.0.insert(0, segment);
        (path, tool)
    };
    for (index, item) in json::items(value).iter().enumerate() {
        if let Some(found) = search(item, marker) {
            return Some(within(Segment::Index(index), found));
        }
    }
    for (key, child) in json::entries(value) {
        if let Some(tool) = search_encoded(key, marker, 0, &mut 0) {
            return Some((FieldPath::root(), tool));
        }
        if let Some(found) = search(child, marker) {
            return Some(within(Segment::Key(key.clone()), found));
        }
    }
    let mut may_unzip = UNZIPPED_BYTES;
    Some((FieldPath::root(), search_encoded(value.as_str()?, marker, DEPTH, &mut may_unzip)?))
}

/// Looks through base64, gzip and the escapes of a URL. `may_unzip` is how many bytes are left for gzip to give.
fn search_encoded(text: &str, marker: Marker, depth: usize, may_unzip: &mut u64) -> Option<&'static str> {
    if text.len() < marker.shortest {
        return None;
    }
    if let Some(tool) = (marker.find)(text) {
        return Some(tool);
    }
    let depth = depth.checked_sub(1)?;
    // Both ciphertext and references have a colon.
    if text.contains("%3A")
        && let Some(tool) = (marker.find)(&percent_decode_str(text).decode_utf8_lossy())
    {
        return Some(tool);
    }
    for found in BASE64_TEXT.find_iter(text).filter(|found| found.len() * 3 / 4 >= marker.shortest) {
        let digits = found.as_str().replace("\\n", "").replace(char::is_whitespace, "");
        // Other letters may come just before it, as in a path, so it may start at any of four places.
        for start in 0..4 {
            let mut bytes = decode(&digits[start..]);
            if bytes.starts_with(&[0x1f, 0x8b]) {
                bytes = unzip(&bytes, may_unzip);
            }
            marker.budget.spend(Cost::BYTE * bytes.len()).ok()?;
            if let Some(tool) = search_encoded(&String::from_utf8_lossy(&bytes), marker, depth, may_unzip) {
                return Some(tool);
            }
        }
    }
    None
}

fn decode(digits: &str) -> Vec<u8> {
    // One digit on its own is less than a byte.
    let length = digits.len() - usize::from(digits.len() % 4 == 1);
    BASE64.decode(&digits[..length]).unwrap_or_default()
}

fn unzip(bytes: &[u8], limit: &mut u64) -> Vec<u8> {
    let mut unzipped = Vec::new();
    // What comes before a fault is still searched.
    let _ = GzDecoder::new(bytes).take(*limit).read_to_end(&mut unzipped);
    *limit -= unzipped.len() as u64;
    unzipped
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::engine::general_purpose::STANDARD;
    use flate2::write::GzEncoder;
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use serde_json::json;

    use super::*;

    const CIPHERTEXT: &str = "ENC[AES256_GCM,data:aGk+/w==,iv:aXY/aXY=,tag:dGFn,type:str]";

    fn code(kind: &str, value: &str) -> Option<Code> {
        let body = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}, "data": {"key": [value]}});
        check(&Manifest::from_json(body), &Budget::default()).next().map(|problem| problem.code)
    }

    fn wrappings(text: &str) -> Vec<String> {
        let encoded = STANDARD.encode(text);
        let lines = Vec::from_iter(encoded.as_bytes().chunks(22).map(String::from_utf8_lossy));
        let mut zipped = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        zipped.write_all(text.as_bytes()).unwrap();
        vec![
            text.into(),
            format!("[db]\npassword = {text}\n"),
            format!("db://user:{}@host", utf8_percent_encode(text, NON_ALPHANUMERIC)),
            lines.join("\n"),
            format!("key: |\n  {}\nnext: 1\n", lines.join("\n  ")),
            json!({"key": lines.join("\n")}).to_string(),
            format!("https://example.com/a/{encoded}"),
            STANDARD.encode(json!({"auth": STANDARD.encode(format!("user:{text}"))}).to_string()),
            STANDARD.encode(zipped.finish().unwrap()),
        ]
    }

    #[test]
    fn ciphertext_is_found_in_any_wrapping() {
        let ansible = format!("$ANSIBLE_VAULT;1.1;AES256\n{}", "3a".repeat(40));
        for text in [CIPHERTEXT, &CIPHERTEXT.replace('/', "\\/")].into_iter().flat_map(wrappings).chain([
            ansible,
            STANDARD.encode(b"\0GITCRYPT\0twelve bytes\xff\xfe"),
            STANDARD.encode("age-encryption.org/v1\n-> X25519 abc"),
        ]) {
            assert_eq!(code("ConfigMap", &text), Some(Code::Ciphertext), "{text}");
            assert_eq!(code("SopsSecret", &text), None, "{text}");
        }
    }

    #[test]
    fn a_reference_is_found_in_any_wrapping_but_only_in_a_secret() {
        for reference in [
            "ref+vault://secret/data/db#/password",
            "secretref+awsssm://db/password",
            "Bearer ref+gcpsecrets://project/token",
            "postgres://app:ref+sops://a.yaml#/db+@host",
            "<path:secret/data/db#password>",
            "<path:secret/data/db#password#2 | base64encode>",
            r#"{"password":"\u003cpath:secret/data/db#password\u003e"}"#,
            "token=op://Private/db/password",
            "machine db login app password ref+vault://secret/db#/password",
            "CREATE USER app IDENTIFIED BY <path:secret/data/db#password>",
        ] {
            for text in wrappings(reference) {
                assert_eq!(code("Secret", &text), Some(Code::UnresolvedReference), "{text}");
                assert_eq!(code("ConfigMap", &text), None, "{text}");
            }
        }
    }

    #[test]
    fn documentation_is_neither() {
        for text in [
            "Values look like ENC[AES256_GCM,data:...,iv:...,tag:...,type:str]",
            "ENC[AES256_GCM,data:<data>,iv:<iv>,tag:<tag>,type:str]",
            "A file starts with $ANSIBLE_VAULT;1.1;AES256",
            "# password: ref+vault://secret/db#/password\npassword: hunter2",
            "Write `ref+vault://secret/db`",
            "Use ref+vault://secret/db to read it from Vault",
            "Placeholders look like <path:secret/db#key>",
            "ref+vault://…",
            "git+ssh://host/repo <path:to/file> develop://a/b/c",
        ] {
            assert_eq!(code("Secret", text), None, "{text}");
        }
    }
}
