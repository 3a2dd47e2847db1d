//! Installs programs into the user's cache, once: from conda-forge, or else from their makers' releases.
//!
//! The tests include this file to install kubectl, Helm and kustomize, so it uses nothing else of the crate.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Error};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub const VERSION_VARIABLE: &str = "KUBEPLAN_SANDBOX_VERSION";
pub const KUBERNETES: &str = "1.34.3";
const ETCD: &str = "3.5.21";

/// The platform, as Go names it.
pub const OS: &str = if cfg!(target_os = "macos") { "darwin" } else { env::consts::OS };
pub const ARCH: &str = match env::consts::ARCH.as_bytes() {
    b"x86_64" => "amd64",
    b"aarch64" => "arm64",
    _ => env::consts::ARCH,
};

/// How long another install is waited for.
const LOCK_MINUTES: u64 = 30;

/// Written last: a folder without it is what an interrupted install left.
const COMPLETE: &str = "complete";

/// Programs that are installed together.
pub struct Bundle {
    pub folder: PathBuf,
    pub conda_packages: Vec<String>,
    pub releases: Vec<Release>,
}

/// A program as its makers publish it: bare, or in a `.tar.gz`.
pub struct Release {
    pub program: &'static str,
    pub url: String,
    /// One SHA-256 digest, or lines of digest and file name.
    pub checksums_url: String,
}

impl Release {
    pub fn of_kubernetes(program: &'static str, version: &str) -> Self {
        let url = format!("https://dl.k8s.io/release/v{version}/bin/{OS}/{ARCH}/{program}");
        Self { program, checksums_url: format!("{url}.sha256"), url }
    }
}

impl Bundle {
    pub fn servers() -> io::Result<Self> {
        let version = variable(VERSION_VARIABLE).map_or(KUBERNETES.into(), |text| text.to_string_lossy().into_owned());
        let version = version.trim_start_matches('v');
        if version.split('.').count() != 3 || version.split('.').any(|part| part.parse::<u16>().is_err()) {
            return Err(Error::other(format!("{VERSION_VARIABLE} is {version:?}, not a version like {KUBERNETES}")));
        }
        let etcd = format!("https://github.com/etcd-io/etcd/releases/download/v{ETCD}");
        Ok(Self {
            folder: cache()?.join(format!("kubernetes-{version}")),
            conda_packages: vec![format!("kubernetes-server={version}"), "etcd".into()],
            releases: vec![
                Release::of_kubernetes("kube-apiserver", version),
                Release::of_kubernetes("kube-controller-manager", version),
                Release {
                    program: "etcd",
                    url: format!("{etcd}/etcd-v{ETCD}-{OS}-{ARCH}.tar.gz"),
                    checksums_url: format!("{etcd}/SHA256SUMS"),
                },
            ],
        })
    }

    pub fn is_installed(&self) -> bool {
        let has = |release: &Release| self.folder.join("bin").join(release.program).exists();
        self.folder.join(COMPLETE).exists() && self.releases.iter().all(has)
    }

    /// The folder that holds the programs.
    pub fn install(&self) -> io::Result<PathBuf> {
        let bin = self.folder.join("bin");
        if self.is_installed() {
            return Ok(bin);
        }
        fs::create_dir_all(cache()?)?;
        let lock = take_lock(&cache()?.join("install.lock"))?;
        if self.is_installed() {
            return Ok(bin);
        }
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        if let Some(conda) = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path) {
            let mut command = Command::new(conda);
            command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
            let summary = format!("create ... {}", self.conda_packages.join(" "));
            run(command.arg(&self.folder).args(&self.conda_packages), &summary, &lock)?;
        } else {
            fs::create_dir_all(&bin)?;
            for release in &self.releases {
                download(release, &bin, &lock)?;
            }
        }
        File::create(self.folder.join(COMPLETE))?;
        Ok(bin)
    }
}

/// An environment variable, unless it is empty.
pub fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub fn cache() -> io::Result<PathBuf> {
    let usual = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let cache = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(usual)));
    std::path::absolute(cache.ok_or_else(|| Error::other("neither HOME nor XDG_CACHE_HOME is set"))?.join("kubeplan"))
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&variable("PATH")?).find_map(|folder| executable(&folder.join(name)))
}

pub fn executable(path: &Path) -> Option<PathBuf> {
    let runs = path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    if runs { std::path::absolute(path).ok() } else { None }
}

fn download(release: &Release, bin: &Path, lock: &File) -> io::Result<()> {
    let checksums = fetch(&release.checksums_url, lock)?;
    let checksums = String::from_utf8_lossy(&checksums);
    let name = release.url.rsplit('/').next().unwrap_or_default();
    let expected = published_digest(&checksums, name)
        .ok_or_else(|| Error::other(format!("{} has no checksum for {name}", release.checksums_url)))?;
    let bytes = fetch(&release.url, lock)?;
    let digest = ring::digest::digest(&ring::digest::SHA256, &bytes);
    let actual: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    if !actual.eq_ignore_ascii_case(expected) {
        return Err(Error::other(format!("the checksum of {name} is {actual}, not the published {expected}")));
    }
    let target = bin.join(release.program);
    if name.ends_with(".tar.gz") {
        extract(&bytes, release.program, &target)?
    } else {
        fs::write(&target, bytes)?
    }
    fs::set_permissions(target, Permissions::from_mode(0o755))
}

fn published_digest<'a>(checksums: &'a str, name: &str) -> Option<&'a str> {
    checksums.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let digest = words.next().filter(|digest| digest.len() == 64)?;
        words.next().is_none_or(|file| file.trim_start_matches('*') == name).then_some(digest)
    })
}

fn extract(archive: &[u8], program: &str, target: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(program) {
            return io::copy(&mut entry, &mut File::create(target)?).map(drop);
        }
    }
    Err(Error::other(format!("the release of {program} does not hold that program")))
}

/// curl knows the machine's proxies and certificate authorities.
fn fetch(url: &str, lock: &File) -> io::Result<Vec<u8>> {
    // A mirror's URL can hold a password, so only the file's name is logged.
    let summary = format!("... {}", url.rsplit('/').next().unwrap_or_default());
    let url = match variable("KUBEPLAN_SANDBOX_MIRROR") {
        Some(mirror) => url.replacen("https:/", mirror.to_string_lossy().trim_end_matches('/'), 1),
        None => url.into(),
    };
    let curl = on_path("curl").ok_or_else(|| Error::other("none of micromamba, mamba, conda and curl is on PATH"))?;
    let mut command = Command::new(curl);
    command.args(["--disable", "--fail", "--silent", "--show-error", "--location", "--proto-redir", "=https"]);
    command.args(["--connect-timeout", "20", "--speed-time", "60", "--url", &url]);
    run(&mut command, &summary, lock).map_err(|error| Error::other(format!("{}: {error}", without_userinfo(&url))))
}

fn take_lock(path: &Path) -> io::Result<File> {
    let lock = File::create(path)?;
    let began = Instant::now();
    loop {
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed().as_secs() < LOCK_MINUTES * 60 => {}
            Err(TryLockError::WouldBlock) => {
                let path = path.display();
                return Err(Error::other(format!(
                    "another install has held {path} for {LOCK_MINUTES} minutes: end it"
                )));
            }
            result => return Ok(result.map(|()| lock)?),
        }
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn without_userinfo(url: &str) -> String {
    let start = url.find("://").map_or(0, |index| index + "://".len());
    let authority = url[start..].split('/').next().unwrap_or_default();
    let host = start + authority.rfind('@').map_or(0, |index| index + 1);
    format!("{}{}", &url[..start], &url[host..])
}

/// The program gets the lock as its stdin, so that the next install waits for it even if this process is killed.
/// `summary` stands for its arguments in the debug log.
fn run(command: &mut Command, summary: &str, lock: &File) -> io::Result<Vec<u8>> {
    let started = Instant::now();
    let output = command.stdin(lock.try_clone()?).output();
    let outcome = output.as_ref().map_or("failed".into(), |output| output.status.to_string());
    log::debug!("run {} {summary}: {outcome} in {}ms", command.get_program().display(), started.elapsed().as_millis());
    let output = output?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
    Err(Error::other(format!("{} failed ({}): {said:.600}", command.get_program().display(), output.status)))
}
