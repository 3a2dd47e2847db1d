//! How the sandbox comes by its programs. Those here are scripts that say who they are and end, so a sandbox that
//! fails with etcd's words has got as far as running it.

use std::fs;

use flate2::write::GzEncoder;

use crate::support::install::{ARCH, KUBERNETES, OS, on_path};
use crate::support::{Command, Server, Signal, Test, eventually};

const PROGRAMS: [&str; 3] = ["etcd", "kube-apiserver", "kube-controller-manager"];

/// `kubeplan sandbox` with an empty cache, and nothing on PATH but the test's `bin`.
fn sandbox(t: &Test) -> Command {
    t.kubeplan("sandbox").without_env("KUBEPLAN_SANDBOX_BIN").env("PATH", t.path("bin"))
}

fn sha256(bytes: &[u8]) -> String {
    ring::digest::digest(&ring::digest::SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn kubernetes_release(program: &str) -> String {
    format!("mirror/dl.k8s.io/release/v{KUBERNETES}/bin/{OS}/{ARCH}/{program}")
}

/// Lays out releases as their makers do, and serves them.
fn mirror(t: &Test) -> Server {
    let program = "#!/bin/sh\necho released program\n";
    for name in &PROGRAMS[1..] {
        t.write(&kubernetes_release(name), program);
        t.write(&format!("{}.sha256", kubernetes_release(name)), sha256(program.as_bytes()));
    }
    let name = format!("etcd-v3.5.21-{OS}-{ARCH}");
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (file, text) in [("etcdctl", "the wrong one"), ("etcd", program)] {
        archive.append_path_with_name(t.write(file, text), format!("{name}/{file}")).unwrap();
    }
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let checksums = format!("{}  other.zip\n{}  {name}.tar.gz\n", sha256(b"other"), sha256(&archive));
    let checksums = t.write("mirror/github.com/etcd-io/etcd/releases/download/v3.5.21/SHA256SUMS", checksums);
    fs::write(checksums.with_file_name(format!("{name}.tar.gz")), archive).unwrap();

    fs::create_dir(t.path("bin")).unwrap();
    std::os::unix::fs::symlink(on_path("curl").expect("curl is not on PATH"), t.path("bin/curl")).unwrap();
    Server::of_files(t.path("mirror"))
}

/// A micromamba that notes its arguments in `calls`, and stops halfway while the file `stall` exists.
fn conda(t: &Test) {
    t.script(
        "bin/micromamba",
        r#"
        PATH=/usr/bin:/bin
        echo "$@" >>calls
        while [ "$1" != --prefix ]; do shift; done
        [ ! -e "$2" ] || { echo "the prefix exists" >&2; exit 1; }
        mkdir -p "$2/bin"
        for program in etcd kube-apiserver kube-controller-manager; do
          printf '#!/bin/sh\necho packaged program\n' >"$2/bin/$program"
        done
        touch halfway
        while [ -e stall ]; do sleep 0.02; done
        chmod +x "$2"/bin/*
        "#,
    );
}

#[test]
fn releases_are_downloaded_once() {
    let t = Test::offline();
    let mirror = mirror(&t);
    let run = || sandbox(&t).env("KUBEPLAN_SANDBOX_MIRROR", &mirror.url).run().fails();
    run().says("installing").says("etcd stopped").says("released program");
    fs::remove_dir_all(t.path("mirror")).unwrap();
    run().omits("installing").says("released program");
}

#[test]
fn a_release_that_is_damaged_or_missing_is_never_run() {
    let t = Test::offline();
    let mirror = mirror(&t);
    let run = || sandbox(&t).env("KUBEPLAN_SANDBOX_MIRROR", &mirror.url).run().fails().omits("released program");
    t.write(&kubernetes_release("kube-controller-manager"), "damaged");
    run().says("the checksum of kube-controller-manager is").says("KUBEPLAN_SANDBOX_BIN");
    t.write(&format!("{}.sha256", kubernetes_release("kube-apiserver")), "<html>");
    run().says("has no checksum for kube-apiserver");
    fs::remove_dir_all(t.path("mirror")).unwrap();
    run().says("404");
}

#[test]
fn an_interrupted_install_is_done_again_and_two_at_once_install_once() {
    let t = Test::offline();
    conda(&t);
    let stall = t.write("stall", "");
    let mut interrupted = sandbox(&t).spawn();
    eventually("the install is under way", || fs::remove_file(t.path("halfway")).is_ok());
    interrupted.signal(Signal::INT).wait().exits(130);

    let mut both = ["one", "two"].map(|name| sandbox(&t).env("KUBEPLAN_SANDBOX_DIR", t.path(name)).spawn());
    for running in &mut both {
        running.wait_for("installing");
    }
    fs::remove_file(stall).unwrap();
    for running in &mut both {
        running.wait().fails().says("packaged program");
    }
    assert_eq!(t.read("calls").lines().count(), 2);
}

#[test]
fn programs_come_from_the_variable_then_path_unless_a_version_is_asked_for() {
    let t = Test::offline();
    conda(&t);
    for program in PROGRAMS {
        t.script(&format!("bin/{program}"), "echo from PATH");
        t.script(&format!("own/{program}"), "echo from the variable");
    }
    sandbox(&t).env("KUBEPLAN_SANDBOX_BIN", "own").run().fails().says("from the variable");
    sandbox(&t).env("KUBEPLAN_SANDBOX_BIN", "nowhere").run().fails().says("nowhere holds no program named etcd");
    sandbox(&t).run().fails().says("from PATH");
    sandbox(&t).env("KUBEPLAN_SANDBOX_VERSION", "../x").run().fails().says("not a version");
    sandbox(&t).env("KUBEPLAN_SANDBOX_VERSION", "1.29.4").run().fails().says("packaged program");
    assert!(t.read("calls").contains("kubernetes-server=1.29.4"));
}

#[test]
fn with_no_way_to_install_it_says_what_to_do() {
    sandbox(&Test::offline())
        .run()
        .fails()
        .says("none of micromamba, mamba, conda and curl")
        .says("KUBEPLAN_SANDBOX_BIN");
}
