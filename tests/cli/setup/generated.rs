//! The files made from the command line's definition and output. `KUBEPLAN_REGENERATE=1 cargo test generated` writes them.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{Test, help_entries, repository};

const REFERENCE_HEAD: &str = "# Commands

`kubeplan COMMAND -h` shows the everyday flags, and `--help` all of them. The [shared flags](#shared-flags) are explained
once, at the end. `KUBEPLAN_REGENERATE=1 cargo test generated` writes this page and `completions/`.
";

#[track_caller]
fn assert_current(path: &str, text: &str) {
    let file = repository(path);
    if std::env::var_os("KUBEPLAN_REGENERATE").is_some() {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, text).unwrap();
    }
    let current = fs::read_to_string(file).is_ok_and(|stored| stored == text);
    assert!(current, "{path} is out of date: run `KUBEPLAN_REGENERATE=1 cargo test generated`");
}

/// A command and all beneath it, each with its help.
fn helps(t: &Test, command: &str) -> Vec<(String, String)> {
    let help = t.run(&format!("{} --help", command.trim_start_matches("kubeplan"))).succeeds().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below =
        names.filter(|name| !["", "help"].contains(name)).flat_map(|name| helps(t, &format!("{command} {name}")));
    [(command.to_owned(), help.clone())].into_iter().chain(below).collect()
}

/// The flags and arguments of a help, each as its heading, its usage and its explanation.
fn flags(help: &str) -> Vec<(&str, String, String)> {
    let entries = help_entries(help).into_iter().filter(|(heading, _)| !heading.starts_with("Example"));
    let split = entries.filter(|(heading, _)| *heading != "Commands:").map(|(heading, entry)| {
        let (usage, text) = entry.split_once("  ").unwrap_or_else(|| panic!("{entry} is not explained"));
        (heading, usage.to_owned(), text.trim().to_owned())
    });
    split.filter(|(_, usage, _)| usage != "-h, --help").collect()
}

#[test]
fn the_command_reference_is_current() {
    let helps = helps(&Test::offline(), "kubeplan");
    let long_name = |usage: &str| usage.split([' ', '[']).find(|word| word.starts_with("--")).map(String::from);
    let mut uses = BTreeMap::<_, usize>::new();
    for (_, usage, text) in helps.iter().flat_map(|(_, help)| flags(help)) {
        *uses.entry((usage, text)).or_default() += 1;
    }
    // Of the meanings that a flag has, the commonest is the shared one.
    let is_shared = |usage: &String, text: &String| {
        let meanings = uses.iter().filter(|((other, _), _)| long_name(other) == long_name(usage));
        let (commonest, count) = meanings.max_by_key(|(_, count)| **count).unwrap();
        long_name(usage).is_some() && *count > 1 && (&commonest.0, &commonest.1) == (usage, text)
    };
    let mut page = REFERENCE_HEAD.to_owned();
    let mut shared = BTreeMap::<&str, Vec<String>>::new();
    for (command, help) in helps.iter().skip(1) {
        page += &format!("\n## {command}\n\n{}.\n\n", help.split("\n\n").next().unwrap().trim_end_matches('.'));
        let examples = help.split_once("\nExample").unwrap().1.lines().skip(1).map(str::trim);
        page += &format!("```sh\n{}\n```\n\n", Vec::from_iter(examples).join("\n"));
        let mut names = Vec::new();
        for (heading, usage, text) in flags(help) {
            let line = format!("- `{usage}`: {}\n", text.replace('<', "&lt;"));
            if !is_shared(&usage, &text) {
                page += &line;
                continue;
            }
            if shared.values().flatten().all(|known| *known != line) {
                shared.entry(heading.trim_end_matches(':')).or_default().push(line);
            }
            if !["Cluster:", "Output:"].contains(&heading) {
                names.extend(long_name(&usage).map(|name| format!("`{name}`")));
            }
        }
        names.extend(help.contains("\nCluster:").then(|| "[cluster flags](#cluster)".into()));
        if !names.is_empty() {
            page += &format!("- Shared: {}\n", names.join(", "));
        }
        page.truncate(page.trim_end().len() + 1);
    }
    page += "\n## Shared flags\n\nEvery command takes the [output flags](#output).\n";
    for (heading, lines) in shared {
        page += &format!("\n### {heading}\n\n{}", lines.concat());
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_short_help_fits_on_one_screen_and_says_if_there_is_more() {
    let t = Test::offline();
    for (command, all) in helps(&t, "kubeplan").into_iter().skip(1) {
        let short = t.run(&format!("{} -h", command.trim_start_matches("kubeplan"))).succeeds().stdout;
        assert!(short.lines().count() <= 36, "{short}");
        assert_eq!(flags(&short).len() < flags(&all).len(), short.contains("--help shows all"), "{short}");
    }
    t.run("sync -h").succeeds().prints("--dry-run").omits("--force-finalizers");
}

#[test]
fn the_completions_are_current() {
    let t = Test::offline();
    let files =
        [("bash", "kubeplan.bash"), ("zsh", "_kubeplan"), ("fish", "kubeplan.fish"), ("powershell", "_kubeplan.ps1")];
    for (shell, file) in files {
        assert_current(&format!("completions/{file}"), &t.run(&format!("completions {shell}")).succeeds().stdout);
    }
}

#[test]
fn bash_completes_commands_and_flags() {
    let t = Test::offline();
    t.write("completions", t.run("completions bash").succeeds().stdout);
    t.write(
        "try",
        r#"
        source ./completions
        COMP_WORDS=(kubeplan "$@") COMP_CWORD=$#
        _kubeplan kubeplan "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
        echo "${COMPREPLY[@]}"
        "#,
    );
    assert_eq!(t.program("bash", "try sand").run().succeeds().stdout, "sandbox\n");
    assert_eq!(t.program("bash", "try sandbox --re").run().succeeds().stdout, "--reset\n");
}

#[test]
fn every_command_has_an_example_of_itself() {
    let helps = helps(&Test::offline(), "kubeplan");
    assert!(helps.iter().any(|(command, _)| command == "kubeplan sandbox"), "the commands were not found");
    for (command, help) in helps {
        let example = help.split_once("\nExample").map_or("", |(_, example)| example);
        assert!(example.contains(&command), "`{command} --help` has no example:\n{help}");
    }
}

#[test]
fn it_works_as_a_kubectl_plugin() {
    let t = Test::new();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_kubeplan"), t.path("kubectl-plan")).unwrap();
    t.write("app.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}");
    t.program("kubectl", "plan sync -f app.yaml --name shop").path_first(t.path("")).run().succeeds();
    assert!(t.exists("ConfigMap/settings"));
}

/// The README's picture: a real plan, in which only the test's namespace, port and time are replaced.
#[test]
fn the_picture_of_a_plan_is_current() {
    let t = Test::new();
    let quickstart = fs::read_to_string(repository("templates/quickstart/kubeplan.yaml")).unwrap();
    t.write(
        "kubeplan.yaml",
        format!("{quickstart}---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: legacy}}}}\n"),
    );
    t.run("sync -n $NS-own").succeeds();
    t.kubectl("scale deployment/web -n $NS-own --replicas 5").succeeds();
    let edited = quickstart.replace("nginx:1.27", "nginx:1.28");
    t.write(
        "kubeplan.yaml",
        format!("{edited}---\n{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: web}}}}\n"),
    );
    let plan = t
        .run("sync -n $NS-own --dry-run --color always --var 'greeting=Goodbye from kubeplan' --var token=rotated")
        .succeeds();
    let text =
        plan.stdout.replace(&format!("{}-own", t.ns), "quickstart").replace(t.server(), "https://127.0.0.1:6443");
    let text = regex::Regex::new(r" at 20\S+Z").unwrap().replace_all(&text, "");
    // anstyle-svg misplaces a highlight that follows a `<`, so no changed line may have one.
    let terminal = anstyle_svg::Term::new().palette(anstyle_svg::WIN10_CONSOLE);
    let svg = terminal.render_svg(&format!("$ kubeplan sync --dry-run\n{text}"));
    assert_current("docs/plan.svg", &svg);
}
