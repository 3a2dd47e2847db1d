//! Under GitHub Actions, no text from a template or a cluster acts as a workflow command.

use crate::sync::fixtures::*;

fn under_actions(t: &Test, line: &str) -> Printed {
    let output = t.kubeplan(line).env("GITHUB_ACTIONS", "true").run().succeeds();
    let text = anstream::adapter::strip_str(&format!("{}{}", output.stdout, output.stderr)).to_string();
    assert!(text.contains("add-mask"), "{line}: {text}");
    assert!(text.lines().all(|line| !line.trim_start().starts_with("::") && !line.contains("##[")), "{line}: {text}");
    output
}

#[test]
fn no_line_is_a_command_and_data_keeps_its_meaning() {
    let t = Test::new();
    let objects = |word: &str| {
        let text = format!("::add-mask::a\n \u{a0}::error::b\nsame words ##{word}c] and the same again\n");
        [config("c", json!({"block": text, "line": format!("a \\##{word}add-mask]")}))]
    };
    t.sync(&objects("("), "").succeeds();
    t.declare(&objects("["));
    for flags in ["", "--color always", "-o markdown"] {
        under_actions(&t, &format!("{SYNC} -d {flags}"));
    }
    let plan = format!("{SYNC} -d -o json");
    assert_eq!(under_actions(&t, &plan).json(), t.run(&plan).succeeds().json());

    t.run(SYNC).succeeds();
    for line in ["render -f app.yaml", "render -f app.yaml -o json", "export --name shop"] {
        std::fs::write(t.path("printed.yaml"), &under_actions(&t, line).stdout).unwrap();
        let read_back = t.run("render -f printed.yaml -o json").succeeds().json();
        assert_eq!(read_back["items"][0]["data"], objects("[")[0]["data"]);
    }
}
