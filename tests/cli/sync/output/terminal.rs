//! Manners at a terminal and in a pipe.

use crate::sync::fixtures::*;

#[test]
fn a_terminal_is_asked_before_anything_is_lost_and_only_then() {
    let t = Test::new();
    t.syncing(&[note("a"), note("b"), note("c")], "").at_terminal().run().succeeds().omits("Go ahead?");
    let ask = || {
        let mut run = t.syncing(&[note("a"), note("b"), note("new")], "").at_terminal().spawn();
        run.wait_for("Go ahead? [y/N]");
        run
    };
    ask().type_in("\n").wait().fails().prints("not confirmed");
    ask().type_in("\x03").wait().exits(130);
    assert!(t.exists("ConfigMap/c") && !t.exists("ConfigMap/new"));
    ask().type_in("y\n").wait().succeeds();
    t.syncing(&[note("a")], "--yes").at_terminal().run().succeeds().omits("Go ahead?");
    assert!(!t.exists("ConfigMap/b"));
}

#[test]
fn a_plan_that_changes_while_the_question_is_open_is_shown_and_asked_again() {
    let t = Test::new();
    t.sync(&[note("a"), note("b")], "").succeeds();
    let mut run = t.syncing(&[note("a")], "").at_terminal().spawn();
    run.wait_for("This deletes 1 object");
    t.sync(&[note("a"), note("b"), note("c")], "").succeeds();
    run.type_in("y\n").wait_for("This deletes 2 objects").type_in("n\n").wait().fails();
    assert!(t.exists("ConfigMap/b") && t.exists("ConfigMap/c"));
}

#[test]
fn colour_follows_the_terminal_the_flag_and_no_color() {
    let t = Test::new();
    t.sync(&[config("a", json!({"image": "web:1.4 fast"}))], "").succeeds();
    let diff = |flags: &str| t.syncing(&[config("a", json!({"image": "web:1.5 fast"}))], &format!("--dry-run {flags}"));
    let changed_word = "\x1b[32;7m5\x1b[0m";
    diff("").run().succeeds().omits("\x1b");
    diff("--color always").run().succeeds().prints(changed_word);
    diff("").env("TERM", "xterm").at_terminal().run().succeeds().prints(changed_word);
    diff("").env("TERM", "xterm").env("NO_COLOR", "1").at_terminal().run().succeeds().omits("\x1b[3");
    diff("--color never").env("TERM", "xterm").at_terminal().run().succeeds().omits("\x1b[3");
}

#[test]
fn foreign_text_cannot_steer_the_terminal() {
    let t = Test::new();
    let hostile = "x\u{1b}]0;owned\u{7}\u{1b}[2J\r\u{202e}";
    t.sync(&[note("a"), note("b")], "").succeeds();
    t.patch("ConfigMap/a", json!({"data": {"a": format!("{hostile}\u{9b}\nsecond line")}}));
    let objects = [note("a"), config("b", json!({"a": hostile})), role(hostile)];
    for format in ["text", "json", "markdown"] {
        let output = t.sync(&objects, &format!("--dry-run -v --color always -o {format}")).succeeds().prints("owned");
        ["\u{1b}]", "\u{1b}[2J", "\u{7}", "\r", "\u{9b}", "\u{202e}"]
            .iter()
            .fold(output, |output, control| output.omits(control));
    }
}

#[test]
fn a_closed_pipe_does_not_abandon_the_sync() {
    let t = Test::new();
    t.sync(&[note("old")], "").succeeds();
    t.declare(&[note("a"), deployment("web", 0, json!({}))]);
    let script =
        t.script("closed", &format!("{{ '{}' {SYNC} 2>&1; echo $? >code; }} | true", env!("CARGO_BIN_EXE_kubeplan")));
    t.program(script.to_str().unwrap(), "").run().succeeds();
    assert_eq!(t.read("code"), "0\n");
    t.assert_settled();
}

#[test]
fn a_long_wait_in_a_pipe_has_a_heartbeat() {
    let t = Test::new();
    t.sync(&[note("held").with_finalizer()], "").succeeds();
    let mut run = t.kubeplan("delete --name shop").spawn();
    eventually("the wait is mentioned again", || run.so_far().stderr.matches("waiting for ConfigMap").count() == 2);
    t.let_go("ConfigMap/held");
    run.wait().succeeds().omits("\r");
}

#[test]
fn a_plan_that_is_declined_has_its_code() {
    let t = Test::new();
    t.sync(&[note("a")], "").succeeds();
    let mut run = t.kubeplan("delete --name shop -o json").at_terminal().spawn();
    let mut declined = run.wait_for("Go ahead? [y/N]").type_in("n\n").wait().fails();
    // A terminal mixes stderr into stdout, and the document comes last.
    declined.stdout.drain(..declined.stdout.rfind("{\r\n  \"").unwrap());
    declined.error("not-confirmed", None);
    assert!(t.exists("ConfigMap/a"));
}
