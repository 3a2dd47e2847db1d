//! A random file renders the same once sops has encrypted it, or is refused. It is refused only if it holds something
//! that sops does not keep. `KUBEPLAN_TEST_ROUNDS` and `KUBEPLAN_TEST_SEED` make a longer or another run.

use fastrand::Rng;

use super::sops::{WHOLE, recipient, with_key};
use crate::support::Test;
use crate::support::programs::SOPS;
use crate::sync::properties::{rounds, seeded};
use crate::template::programs::charts::chart;
use crate::template::{config_map, template};

/// Values as people write them, between bars: those that sops keeps, and those that it may not.
struct Values {
    kept: &'static str,
    doubtful: &'static str,
}

const YAML: Values = Values {
    kept: r#"word|two words|''|~|null|'null'|true|False|'true'|0|-7|0644|0o17|0x1F|-0b11|1_000|089|1.10|1e3|.5|1e21|9007199254740993|'0644'|'1.10'|"1_0"|'1e400'|12:30:45|'2024-01-02'|'2024-01-02T03:04:05Z'|!!str 12|!!binary aGk=|'<<'|=|'a: b # c'|'*a'|' a '|"a\nb\n"|"a\n\n\n"|"a \n b"|"a\r\nb"|"a\\nb"|"\0\e\x7f\N"|é😀|[]|{}|[a, [1, ~]]|{n1: {n2: x}}|*base|'${{ "text" }}'|'a${{ 1 }}'|'${{ 80 + 0 }} '"#,
    doubtful: r#"yes|No|'on'|OFF|y|'n'|2024-01-02|2024-01-02 03:04:05|2024-01-02T03:04:05.10+02:00|"\ta\nb"|"\n\na"|[" a\nb"]|["\n a\n"]|"\n"|"a\Lb\nc"|!!binary /w==|'${{ 80 }}'|${{ true }}"#,
};
const JSON: Values = Values {
    kept: r#""word"|""|null|true|0|-7|123456789012|"yes"|"2024-01-02"|"0644"|"\ta\nb"|"<<&>"|"\u0000\u007f\u0085\u2028"|"é😀"|"a\\nb"|[]|{}|[1, ["a", null]]|{"<<": {"a": 1}}|"${{ 80 }}""#,
    doubtful: "9007199254740993|1.10|1e21",
};
const DOTENV: Values = Values {
    kept: r#"word||a b|a\nb|a\\nb|"a\nb"|"a\\nb"|'a\nb'|"a\"b"|"\$a"|$a|a # why|a#b|"a # b" # why| a |a=b==|"'a'"|yes|0644|é😀|a\"#,
    doubtful: "\"a\n\nb=c\"|'a\n#b\nc=d'",
};

/// Writes one file, and notes whether it may be refused.
struct Writer<'a> {
    random: &'a mut Rng,
    is_doubtful: bool,
}

impl Writer<'_> {
    fn value(&mut self, values: &Values) -> &'static str {
        let is_doubtful = self.random.usize(..24) == 0;
        self.is_doubtful |= is_doubtful;
        let choices = Vec::from_iter(if is_doubtful { values.doubtful } else { values.kept }.split('|'));
        choices[self.random.usize(..choices.len())]
    }

    fn comment(&mut self) -> &'static str {
        if self.random.usize(..4) == 0 { " # why" } else { "" }
    }

    /// The keys `a` to `d`, with anchors, merges, lists and comments.
    fn yaml(&mut self, indent: &str) -> String {
        let merge = ["*base", "[*base, {k: other, l: 2}]", "{l: 3}"][self.random.usize(..3)];
        let lines = [
            "a: &base".into(),
            format!("  k: {}", self.value(&YAML).replace("*base", "1")),
            "b:".into(),
            format!("  <<: {merge}"),
            format!("  {}: {}", if self.random.bool() { "k" } else { "m" }, self.value(&YAML)),
            "c:".into(),
            format!("  - {}", self.value(&YAML)),
            format!("  - - {}", self.value(&YAML)),
            format!("d: {}", self.value(&YAML)),
        ];
        let text: String = lines.iter().map(|line: &String| format!("{indent}{line}{}\n", self.comment())).collect();
        // sops makes an item of that comment, and then cannot read its own file.
        self.is_doubtful |= text.contains("l: 2}] #");
        text
    }

    fn json(&mut self) -> String {
        let entries = ["a", "b", "c", "d"].map(|key| format!("\"{key}\": {}", self.value(&JSON)));
        format!("{{{}}}", entries.join(", "))
    }

    fn dotenv(&mut self) -> String {
        let end = if self.random.bool() { "\n" } else { "\r\n" };
        let first = if self.random.bool() { "a" } else { "\u{feff}a" };
        [first, "export b", "# why\n\nc ", "d"].map(|key| format!("{key}={}{end}", self.value(&DOTENV))).concat()
    }

    fn manifests(&mut self) -> String {
        let header = |name| format!("apiVersion: example.com/v1\nkind: Thing\nmetadata: {{name: {name}}}\nspec:\n");
        format!("{}{}---\n# nothing\n---\n{}{}", header("one"), self.yaml("  "), header("two"), self.yaml("  "))
    }

    /// A variable that may be text keeps the spelling of a number, which sops does not.
    fn yaml_variables(&mut self) -> String {
        let value = self.value(&YAML).replace("*base", "1");
        self.is_doubtful |= !value.starts_with(['\'', '"', '[', '{']);
        format!("a: {value}\nb: word\nc: {{k: {}}}\nd: ''\n", self.value(&YAML).replace("*base", "1"))
    }

    /// Only a file that is encrypted whole keeps its text, and only text can be a variable.
    fn text(&mut self, name: &str) -> Vec<u8> {
        self.is_doubtful = !name.ends_with(".txt");
        match name {
            "f.yaml" => self.yaml("").into(),
            "f.json" => self.json().into(),
            "f.env" => self.dotenv().into(),
            "f.ini" => b"[db]\nuser=a ; why\n".into(),
            "f.p12" => std::iter::repeat_with(|| self.random.u8(..)).take(64).collect(),
            _ => self.dotenv().into(),
        }
    }
}

const VALUES: &str = "include: [helm: {chart: chart, valuesFiles: [FILE]}]";
const SUBSTITUTED: &str = "include: [helm: {chart: chart, valuesFiles: [{path: FILE, substitute: true}]}]";
const MANIFESTS: &str = "include: [FILE]";
const VARIABLES: &str = "vars: {a: {}, b: {}, c: {}, d: {}}";
const TEXT: &str = "vars: {a: {fromFile: FILE}, b: {default: 1}, c: {default: 1}, d: {default: 1}}";
const USES_VARIABLES: &str = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: variables}\nspec:\n  \
                              - ${{ vars.a }}\n  - ${{ vars.b }}\n  - ${{ vars.c }}\n  - ${{ vars.d }}\n";

#[test]
fn an_encrypted_file_renders_as_the_plain_one_does_or_is_refused() {
    let t = Test::offline();
    let mut random = seeded(1);
    let recipient = recipient(&t);
    chart(&t, "chart", &(config_map("chart") + "data: {values: {{ toJson .Values | b64enc }}}"));
    let uses = [
        (VALUES, "f.yaml"),
        (VALUES, "f.json"),
        (SUBSTITUTED, "f.yaml"),
        (MANIFESTS, "f.yaml"),
        (VARIABLES, "f.yaml"),
        (VARIABLES, "f.json"),
        (VARIABLES, "f.env"),
        (TEXT, "f.txt"),
        (TEXT, "any"),
    ];
    let total = rounds(45);
    let mut same = 0;
    for (spec, mut name) in uses.into_iter().cycle().take(total) {
        if name == "any" {
            name = ["f.yaml", "f.json", "f.env", "f.ini", "f.p12"][random.usize(..5)];
        }
        let mut writer = Writer { random: &mut random, is_doubtful: false };
        let content = match (spec, name) {
            (TEXT, _) => writer.text(name),
            (MANIFESTS, _) => writer.manifests().into(),
            (_, "f.json") => writer.json().into(),
            (_, "f.env") => writer.dotenv().into(),
            (VARIABLES, _) => writer.yaml_variables().into(),
            _ => format!("{}---\ne: 1\n", writer.yaml("")).into(),
        };
        let mut may_be_refused = writer.is_doubtful;
        let mut flags = ["", "", "--encrypted-regex ^(a|c|data)$", WHOLE][random.usize(..4)];
        if flags == WHOLE && name == "f.json" {
            flags = "";
        }
        may_be_refused &= flags != WHOLE;

        let objects = if spec.starts_with("vars") { USES_VARIABLES } else { "" };
        template(&t, &format!("spec: {{{}}}\n---\n{objects}", spec.replace("FILE", name)));
        let file = if spec == VARIABLES { format!("--var-file {name}") } else { String::new() };
        let render = || with_key(&t, &format!("render -o json {file}")).run().json();
        std::fs::write(t.path(name), &content).unwrap();
        let plain = render();
        let line = format!("encrypt --age {recipient} --in-place {flags} {name}");
        t.program("sops", &line).path_first(&*SOPS).run().succeeds();
        let encrypted = render();

        let case = format!("{spec} {flags}\n{}\n{plain}\n{encrypted}", String::from_utf8_lossy(&content));
        if encrypted["items"] == plain["items"] {
            same += usize::from(plain["items"].is_array());
        } else {
            let errors = encrypted["errors"].as_array().expect(&case);
            let names_the_cause = errors.iter().any(|error| error["code"] == "ambiguous-input");
            assert!(may_be_refused, "{case}");
            if !names_the_cause {
                // Then sops has written a file that it cannot decrypt itself.
                let decrypt = t.program("sops", &format!("decrypt {name}")).path_first(&*SOPS);
                let decrypted = decrypt.env("SOPS_AGE_KEY_FILE", t.home().join("age.txt")).run();
                assert_ne!(decrypted.code, 0, "{case}");
            }
        }
    }
    assert!(same * 2 > total, "only {same} of {total} files rendered");
}
