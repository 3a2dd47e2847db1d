//! One writer per set: a Lease that is renewed while the run lives, and expires when it dies.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::LeaseSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::{Event, Fault, RunContext};
use crate::cluster::{Cluster, Mode, Patch, Permission, Precondition, Propagation, Write};
use crate::model::{ApiError, Code, Live, Problem, SetId, Target};
use crate::plan::Inventory;

const DURATION_SECONDS: i32 = 15;
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
/// Writes pause this long after the last renewal was sent, well before anyone else may take the lock.
const VALIDITY: Duration = Duration::from_secs(10);
/// How often in a row a free Lease may fail to become ours. Short runs of others can each get there first.
const MOST_MISSES: usize = 100;
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

pub struct Lock {
    holder: Arc<Holder>,
    done: CancellationToken,
    renewer: JoinHandle<Option<Live>>,
}

struct Holder {
    cluster: Cluster,
    set: SetId,
    target: Target,
    identity: String,
    permission: watch::Sender<Permission>,
}

impl Lock {
    /// Waits for the lock until the deadline. The inner error is the server's refusal to grant it.
    pub async fn acquire(context: &RunContext) -> Result<Result<Self, ApiError>, Fault> {
        let (permission, _) = watch::channel(Permission::Lost);
        let holder = Holder {
            cluster: context.cluster.uncancellable(),
            set: context.set.clone(),
            target: Inventory::lease(&context.set),
            identity: identity(),
            permission,
        };
        let deadline = context.deadline();
        let mut announced = String::new();
        let mut known = None;
        let mut misses = 0;
        loop {
            let sent = Instant::now();
            let lease = match holder.try_to_take(&context.cluster, known.as_ref()).await {
                Ok(lease) => lease,
                Err(error) => return Ok(Err(error)),
            };
            if let Some(lease) = lease.clone().filter(|lease| holder.holds(lease)) {
                context.emit(Event::Waiting(Vec::new()));
                holder.permission.send_replace(Permission::Until(sent + VALIDITY));
                let holder = Arc::new(holder);
                let done = CancellationToken::new();
                return Ok(Ok(Self { renewer: tokio::spawn(holder.clone().renew(lease, done.clone())), holder, done }));
            }
            let spec = lease.as_ref().map(spec_of).unwrap_or_default();
            if is_free(&spec, context.cluster.now()) {
                misses += 1;
                if misses > MOST_MISSES {
                    let message = format!("the lock on {} is free, and yet no write to it has an effect", context.set);
                    let hint = "look for a mutating webhook or a controller that changes or deletes Leases";
                    return Err(Problem::new(Code::LockLost, message).object(&holder.target.id).hint(hint).into());
                }
            } else {
                misses = 0;
                let since = spec.acquire_time.map(|time| format!("{:.6}", time.0)).unwrap_or_default();
                let held = format!("held by {} since {since}", spec.holder_identity.unwrap_or_default());
                if Instant::now() >= deadline {
                    let message = format!("the lock on {} is still {held}, after {}", context.set, context.timeout());
                    let hint =
                        "wait for that run to end, or raise --timeout; the lock of a dead run frees itself in 15s";
                    return Err(Problem::new(Code::LockHeld, message).object(&holder.target.id).hint(hint).into());
                }
                if announced != held {
                    context.emit(Event::Note(format!("waiting for the lock on {}, {held}", context.set)));
                    announced.clone_from(&held);
                }
                context.emit(Event::Waiting(vec![(holder.target.id.clone(), held)]));
                sleep(RETRY_INTERVAL).await;
            }
            known = lease;
        }
    }

    /// A handle whose writes stop when the lock is lost.
    pub fn fence(&self, cluster: &Cluster) -> Cluster {
        cluster.fenced(self.holder.permission.subscribe())
    }

    /// Looks now, without waiting for the next renewal, whether somebody has taken the lock away.
    pub async fn verify(&self) {
        let Ok(lease) = self.holder.cluster.get(&self.holder.target).await else { return };
        if !lease.is_some_and(|lease| self.holder.holds(&lease)) {
            self.holder.permission.send_replace(Permission::Lost);
        }
    }

    pub async fn release(self) -> Result<(), ApiError> {
        self.done.cancel();
        let Holder { cluster, target, .. } = &*self.holder;
        let Ok(Some(lease)) = self.renewer.await else { return Ok(()) };
        match self.holder.delete(&lease).await {
            // A renewal may have landed although its answer was lost.
            Err(error) if error.is_conflict() => {
                match cluster.get(target).await?.filter(|lease| self.holder.holds(lease)) {
                    Some(lease) => self.holder.delete(&lease).await,
                    None => Ok(()),
                }
            }
            result => result,
        }
    }
}

impl Holder {
    /// One try for the lock, given the Lease as last seen. Returns the Lease as it is now, whoever holds it. An apply
    /// would lock nothing, since two runs share one field manager.
    async fn try_to_take(&self, cluster: &Cluster, known: Option<&Live>) -> Result<Option<Live>, ApiError> {
        let now = MicroTime(cluster.now());
        let spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION_SECONDS),
            acquire_time: Some(now.clone()),
            renew_time: Some(now),
            ..LeaseSpec::default()
        };
        let written = match known {
            None => cluster.create(&self.target, &Inventory::lease_body(&self.set, spec), Write::default()).await,
            Some(lease) if is_free(&spec_of(lease), cluster.now()) => self.update(cluster, lease, spec).await,
            Some(_) => return cluster.get(&self.target).await,
        };
        match written {
            Err(error) if error.is_conflict() || error.is_not_found() && known.is_some() => {
                cluster.get(&self.target).await
            }
            written => written.map(Some),
        }
    }

    /// Returns the Lease as last written, or `None` once it is lost.
    async fn renew(self: Arc<Self>, mut lease: Live, done: CancellationToken) -> Option<Live> {
        while done.run_until_cancelled(sleep(RENEW_INTERVAL)).await.is_some() {
            let sent = Instant::now();
            let renewal = LeaseSpec { renew_time: Some(MicroTime(self.cluster.now())), ..LeaseSpec::default() };
            let current = match self.update(&self.cluster, &lease, renewal).await {
                Ok(renewed) => {
                    self.permission.send_if_modified(|permission| {
                        let held = *permission != Permission::Lost;
                        *permission = if held { Permission::Until(sent + VALIDITY) } else { Permission::Lost };
                        held
                    });
                    Ok(Some(renewed))
                }
                Err(error) if error.is_conflict() || error.is_not_found() => self.cluster.get(&self.target).await,
                Err(error) => Err(error),
            };
            match current {
                Ok(Some(current)) if self.holds(&current) => lease = current,
                Ok(_) => {
                    self.permission.send_replace(Permission::Lost);
                    return None;
                }
                // Writes pause by themselves if this goes on.
                Err(_) => {}
            }
        }
        Some(lease)
    }

    async fn update(&self, cluster: &Cluster, lease: &Live, spec: LeaseSpec) -> Result<Live, ApiError> {
        let patch = json!({"metadata": {"resourceVersion": lease.meta.resource_version}, "spec": spec});
        cluster.patch(&self.target, Patch::Merge(&patch), Write::default()).await
    }

    async fn delete(&self, lease: &Live) -> Result<(), ApiError> {
        let precondition = Precondition::same_version(lease);
        self.cluster.delete(&self.target, precondition, Propagation::Background, Mode::Real).await.map(drop)
    }

    fn holds(&self, lease: &Live) -> bool {
        spec_of(lease).holder_identity.as_ref() == Some(&self.identity)
    }
}

/// The server has checked the Lease against the same type.
fn spec_of(lease: &Live) -> LeaseSpec {
    LeaseSpec::deserialize(&lease.body()["spec"]).unwrap_or_default()
}

fn is_free(spec: &LeaseSpec, now: Timestamp) -> bool {
    let renewed = spec.renew_time.as_ref().or(spec.acquire_time.as_ref());
    let duration = spec.lease_duration_seconds.unwrap_or(DURATION_SECONDS).into();
    spec.holder_identity.as_deref().is_none_or(str::is_empty)
        || renewed.is_none_or(|renewed| now.duration_since(renewed.0).as_secs() >= duration)
}

/// Tells a person whose run it is. The tag tells apart containers that share a host name and a process id.
fn identity() -> String {
    let user = ["GITHUB_ACTOR", "GITLAB_USER_LOGIN", "USER"].iter().find_map(|name| std::env::var(name).ok());
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let tag = Timestamp::now().subsec_nanosecond();
    format!("{}@{host} (pid {}, run {tag:x})", user.as_deref().unwrap_or("kubeplan"), std::process::id())
}
