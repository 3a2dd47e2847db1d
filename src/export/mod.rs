//! From live objects back to a template.

mod namespace;
mod variables;
mod written;

pub use namespace::objects_in;
use serde_json::{Value, json};

pub use self::variables::SecretValues;
use self::variables::Variables;
use crate::model::{Live, SetId};

/// The documents of a template: its header, then the objects.
pub struct Export {
    pub documents: Vec<Value>,
    /// How many secret values were left out, each for a required variable.
    pub variables: usize,
}

pub fn template(set: &SetId, mut objects: Vec<Live>, secret_values: SecretValues) -> Export {
    objects.sort_by(|a, b| a.id.cmp(&b.id));
    let mut variables = Variables::default();
    let extract = |live: &Live| variables.extract(written::body(live, &set.namespace), live, secret_values);
    let bodies: Vec<_> = objects.iter().map(extract).collect();
    let mut header = json!({"apiVersion": "kubeplan.dev/v1", "kind": "Template", "metadata": set});
    let count = variables.declared.len();
    if count > 0 {
        header["spec"] = json!({"vars": variables.declared});
    }
    Export { documents: [header].into_iter().chain(bodies).collect(), variables: count }
}
