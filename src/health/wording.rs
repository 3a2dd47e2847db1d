//! What the words in a phase, a condition's type or a reason usually mean.

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    Finished,
    Good,
    Unknown,
    Paused,
    Busy,
    /// Something is wrong, and operators go on trying.
    Error,
    Failed,
}

const FAILED: &str = "aborted canceled cancelled denied failed failure fatal invalid rejected unrecoverable";
const ERROR: &str = "backoff blocked broken conflicted crash crashed critical degraded err error errored errors exception \
    expired fail failing faulted forbidden impaired lost misconfigured noncompliant red stuck timed timeout unauthorized \
    unhealthy unreachable";
const BUSY: &str = "deleted disconnected down inactive incomplete init new notready offline partial progress queued requested submitted \
    terminated unavailable unbound unknown unready unschedulable wait yellow";
const PAUSED: &str = "halted hibernated hibernating paused stopped suspended";
const FINISHED: &str = "complete completed done finished succeeded success successful";
const GOOD: &str = "accepted active available bound compliant connected created date deployed enabled established green \
    healthy initialized installed ok online operational provisioned ready reconciled stable synced valid";
/// Words in `-ing` that name a lasting state or a thing, where all others name work in progress.
const NOT_PROGRESS: &str = "alerting billing binding executing existing following forwarding ing listening logging mapping \
    matching mirroring monitoring networking nothing operating passing peering polling protecting publishing \
    replicating ring routing running serving staging streaming string tracing warning watching working";

pub fn meaning(text: &str) -> Meaning {
    let words = words(text);
    let has = |list: &str| words.iter().any(|word| is_among(word, list));
    let affirms = |list: &str| {
        let is_denied = |at: usize| at > 0 && is_among(&words[at - 1], "0 no not without");
        words.iter().enumerate().any(|(at, word)| is_among(word, list) && !is_denied(at))
    };
    if affirms(FAILED) {
        return if has("retry retrying") { Meaning::Error } else { Meaning::Failed };
    }
    if affirms(ERROR) || words.ends_with(&["non".into(), "compliant".into()]) {
        return Meaning::Error;
    }
    if (has("not pending waiting") || words.starts_with(&["out".into(), "of".into()])) && !has(FAILED) && !has(ERROR) {
        return Meaning::Busy;
    }
    if text.contains(' ') && words.first().and_then(|word| of_word(word)) == Some(Meaning::Busy) {
        return Meaning::Busy;
    }
    // In `RoleBindingCreated` or `ProvisioningComplete`, the last word tells.
    words.iter().rev().find_map(|word| of_word(word)).unwrap_or(Meaning::Unknown)
}

fn of_word(word: &str) -> Option<Meaning> {
    match word {
        "running" => Some(Meaning::Good),
        _ if is_among(word, FINISHED) => Some(Meaning::Finished),
        _ if is_among(word, GOOD) => Some(Meaning::Good),
        _ if is_among(word, PAUSED) => Some(Meaning::Paused),
        _ if is_among(word, BUSY) || word.ends_with("ing") && !is_among(word, NOT_PROGRESS) => Some(Meaning::Busy),
        _ => None,
    }
}

/// `list` has a space between its words.
pub fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn ends_with_any(text: &str, list: &str) -> bool {
    words(text).last().is_some_and(|word| is_among(word, list))
}

/// The words of `DNSRecordReady`, `HEALTH_OK` or a sentence, in lower case.
pub fn words(text: &str) -> Vec<String> {
    let letters: Vec<_> = text.chars().collect();
    let mut spaced = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let follows_lower = at > 0 && letters[at - 1].is_lowercase();
        if letter.is_uppercase() && (follows_lower || letters.get(at + 1).is_some_and(|next| next.is_lowercase())) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::Meaning::*;
    use super::*;

    #[test]
    fn words_are_understood_in_any_case_and_company() {
        for (meant, texts) in [
            (Finished, &["Succeeded", "COMPLETED", "ProvisioningComplete"][..]),
            (Good, &["Running", "HEALTH_OK", "Cluster in healthy state", "RoleBindingCreated", "ScalingActive"]),
            (Unknown, &["", "Primary", "NoErrors", "0 failed", "NotDegraded", "Streaming", "Failover"]),
            (Paused, &["Suspended", "stopped"]),
            (Busy, &["Resharding", "IN_PROGRESS", "NotReady", "OutOfSync", "Making the Pods ready", "yellow"]),
            (Error, &["ErrInitIssuer", "red", "DNSError", "NonCompliant", "CrashLoopBackOff", "FailedWillRetry"]),
            (Failed, &["Failed", "CREATE_FAILED", "InvalidSpec"]),
        ] {
            for text in texts {
                assert_eq!(meaning(text), meant, "{text}");
            }
        }
    }
}
