//! Reads and writes the file of `--save-plan` and `--plan`.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::cli::session::Session;
use crate::model::{Code, Problem, SetId, Target};
use crate::plan::{ClusterId, Plan, SavedPlan};

pub fn read(path: &Path) -> Result<SavedPlan, Problem> {
    let missing = |error: std::io::Error| {
        Problem::new(Code::UnreadableFile, error.to_string()).hint("make one with `diff --save-plan FILE`")
    };
    let read = std::fs::read(path).map_err(missing).and_then(|text| SavedPlan::parse(&text));
    read.map_err(|problem| problem.about(format!("cannot use the plan {}", path.display())))
}

pub async fn write(path: &Path, plan: &Plan, set: &SetId, session: &Session) -> Result<(), Problem> {
    let failed = |reason: String| {
        Problem::new(Code::SystemError, format!("cannot save the plan to {}: {reason}", path.display()))
            .hint("choose another --save-plan")
    };
    let salt: [u8; 16] = ring::rand::generate(&ring::rand::SystemRandom::new())
        .map_err(|_| failed("no source of randomness".into()))?
        .expose();
    let saved = SavedPlan::new(plan, identify(session).await, set, URL_SAFE_NO_PAD.encode(salt));
    let text = serde_json::to_string_pretty(&saved).map_err(|error| failed(error.to_string()))?;
    std::fs::write(path, text + "\n").map_err(|error| failed(error.to_string()))
}

pub async fn identify(session: &Session) -> ClusterId {
    let system = session.cluster.get_metadata(&Target::namespace("kube-system")).await;
    let uid = system.ok().flatten().map(|namespace| namespace.meta.uid.clone());
    ClusterId { context: session.context.clone(), server: session.server.clone(), uid }
}
