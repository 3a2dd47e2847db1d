//! What a reviewer needs first: which versions change, what that risks, and what goes.

use std::collections::BTreeMap;

use super::Report;
use kubeplan::model::words::{count, some_of};
use kubeplan::model::{Change, Hunk, Sign};

const CHART_LABELS: [&str; 2] = ["helm.sh/chart", "chart"];
/// The second is what operators call it.
const IMAGE_FIELDS: [&str; 2] = ["image", "imageName"];

/// The charts and then the images. They are read from the diffs, in which secrets are masked already.
pub fn versions(report: &Report) -> Vec<String> {
    let mut charts = report.comparison.charts.clone();
    let mut images = BTreeMap::<_, Vec<_>>::new();
    for change in &report.changes {
        for hunk in change.delta.iter().flat_map(|delta| &delta.hunks) {
            if hunk.path.contains("labels") {
                charts.extend(replaced(hunk, &CHART_LABELS).filter_map(|(old, new)| chart_versions(&old, &new)));
            }
            for (old, new) in replaced(hunk, &IMAGE_FIELDS) {
                let users = images.entry(image_versions(&old, &new)).or_default();
                users.push(format!("{}/{}", change.id.kind.kind, change.id.name));
                users.dedup();
            }
        }
    }
    let images = images.into_iter().map(|(versions, users)| format!("Image {versions}, in {}", some_of(&users)));
    charts.into_iter().map(|versions| format!("Chart {versions}")).chain(images).collect()
}

/// For text, which has each effect with its step too. The gravest come first.
pub fn effects(report: &Report) -> Vec<String> {
    let mut by_type = BTreeMap::<_, Vec<_>>::new();
    for change in &report.changes {
        for effect in &change.effects {
            let objects = by_type.entry(effect.r#type).or_default();
            objects.push(report.names.object(&change.id));
            objects.dedup();
        }
    }
    by_type.into_iter().map(|(name, objects)| format!("Effect {name}, of {}", some_of(&objects))).collect()
}

pub fn losses(report: &Report) -> Option<String> {
    let lost = |change: &'_ Change| {
        let own = change.is_loss().then_some(&change.id);
        Vec::from_iter(own.into_iter().chain(change.also_deleted()).map(|id| report.names.object(id)))
    };
    let objects = Vec::from_iter(report.every_change().flat_map(lost));
    (!objects.is_empty()).then(|| format!("Deletes {}: {}", count(objects.len(), "object"), some_of(&objects)))
}

/// The old and the new value of each of these fields.
fn replaced(hunk: &Hunk, fields: &[&str]) -> impl Iterator<Item = (String, String)> {
    let values = |sign| {
        let texts = hunk.lines.iter().filter(|line| line.sign == sign);
        let texts = texts.map(|line| String::from_iter(line.spans.iter().map(|span| span.text.as_str())));
        let value = |text: String| {
            let (field, value) = text.trim_start_matches([' ', '-']).split_once(": ")?;
            fields.contains(&field).then(|| value.trim_matches(['"', '\'']).to_owned())
        };
        Vec::from_iter(texts.filter_map(value))
    };
    values(Sign::Removed).into_iter().zip(values(Sign::Added)).filter(|(old, new)| old != new)
}

/// From labels such as `redis-19.6.4`.
fn chart_versions(old: &str, new: &str) -> Option<String> {
    let is_version = |text: &str| {
        text.trim_start_matches('v').split_once('.').is_some_and(|(major, _)| major.parse::<u32>().is_ok())
    };
    let at = old.match_indices('-').map(|(at, _)| at).find(|at| is_version(&old[at + 1..]))?;
    let name = &old[..at];
    Some(format!("{name} {} to {}", &old[at + 1..], new.strip_prefix(&old[..=at]).unwrap_or(new)))
}

fn image_versions(old: &str, new: &str) -> String {
    let split = |image: &str| {
        let name = image.rfind('/').map_or(0, |slash| slash + 1);
        let at = image[name..].find([':', '@']).map_or(image.len(), |at| name + at);
        let version = image.get(at + 1..).unwrap_or("latest");
        // The start of a digest tells two apart.
        let end = version.find("sha256:").map_or(version.len(), |at| version.floor_char_boundary(at + 19));
        (image[..at].to_owned(), version[..end].to_owned())
    };
    match (split(old), split(new)) {
        ((name, old), (other, new)) if name == other => format!("{name} {old} to {new}"),
        ((name, old), (other, new)) => format!("{name} {old} to {other} {new}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_told_from_names() {
        for (old, new, expected) in [
            ("redis-19.6.4", "redis-20.0.0", Some("redis 19.6.4 to 20.0.0")),
            ("k8s-2-go-v1.2.0-rc.1", "k8s-2-go-v1.2.0", Some("k8s-2-go v1.2.0-rc.1 to v1.2.0")),
            ("harbor", "other", None),
        ] {
            assert_eq!(chart_versions(old, new).as_deref(), expected);
        }
        for (old, new, expected) in [
            ("host:5000/web:1", "host:5000/web:2", "host:5000/web 1 to 2"),
            ("web", "web:2", "web latest to 2"),
            ("a/web:1", "b/web:1", "a/web 1 to b/web 1"),
            (
                "web@sha256:0123456789abcdef",
                "web:2@sha256:fedcba9876543210",
                "web sha256:0123456789ab to 2@sha256:fedcba987654",
            ),
        ] {
            assert_eq!(image_versions(old, new), expected);
        }
    }
}
