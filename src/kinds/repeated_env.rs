//! A container may name a variable twice, which Helm's writes let pass and a server-side apply does not.

use serde_json::Value;

use super::workload::pod_path;
use crate::model::{GroupKind, json};

/// Leaves each container with the environment that the kubelet would give it. Returns the names that were repeated.
pub fn resolve(kind: &GroupKind, body: &mut Value) -> Vec<String> {
    let mut repeated = Vec::new();
    let Some(pod) = pod_path(kind).and_then(|keys| keys.iter().try_fold(body, |inner, key| inner.get_mut(key))) else {
        return repeated;
    };
    for list in ["/spec/initContainers", "/spec/containers"] {
        for container in pod.pointer_mut(list).map(json::children_mut).unwrap_or_default() {
            if let Some(Value::Array(variables)) = container.get_mut("env") {
                repeated.extend(keep_last(variables));
            }
        }
    }
    repeated
}

/// The last of a name wins. But up to that one, `$(NAME)` stands for the earlier, which then stays under another name.
fn keep_last(variables: &mut Vec<Value>) -> Vec<String> {
    let mut repeated = Vec::new();
    let mut index = 0;
    while let [first, later @ ..] = &mut variables[index..] {
        let name = json::text(&first["name"]).to_owned();
        // An item without a name is left for validation to report.
        let Some(next) = later.iter().position(|other| !name.is_empty() && other["name"] == name) else {
            index += 1;
            continue;
        };
        let earlier = format!("{name}_KUBEPLAN_{index}");
        let mut is_read = false;
        for value in later[..=next].iter_mut().filter_map(|other| other.get_mut("value")) {
            // `$$` is an escape.
            let parts =
                json::text(value).split("$$").map(|part| part.replace(&format!("$({name})"), &format!("$({earlier})")));
            let text = Vec::from_iter(parts).join("$$");
            if value.as_str().is_some_and(|old| old != text) {
                is_read = true;
                *value = text.into();
            }
        }
        if is_read {
            first["name"] = earlier.into();
        } else {
            variables.remove(index);
        }
        repeated.push(name);
    }
    repeated
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn items_without_a_name_are_left_alone() {
        let written = vec![json!("A=1"), json!({"name": "", "value": "$()"})];
        let mut variables = written.clone();
        assert!(keep_last(&mut variables).is_empty());
        assert_eq!(variables, written);
    }

    #[test]
    fn the_last_wins_and_references_keep_their_meaning() {
        for (written, expected) in [
            ("A=1 B=2 A=3 A=4", "B=2 A=4"),
            ("A=1 B=$(A) A=3 C=$(A)", "A_KUBEPLAN_0=1 B=$(A_KUBEPLAN_0) A=3 C=$(A)"),
            ("A=1 A=$(A):2", "A_KUBEPLAN_0=1 A=$(A_KUBEPLAN_0):2"),
            ("A=1 B=$$(A) A=3", "B=$$(A) A=3"),
        ] {
            let parse = |text: &str| {
                let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
                Vec::from_iter(pairs.map(|(name, value)| json!({"name": name, "value": value})))
            };
            let mut variables = parse(written);
            keep_last(&mut variables);
            assert_eq!(variables, parse(expected), "{written}");
        }
    }
}
