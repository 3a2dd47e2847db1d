//! What is done to one object of a rendering so that it keeps what its chart has made up.

use serde_json::Value;

use crate::model::{Manifest, ObjectId, json};

/// For one object, by the name that it has in the output.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Edit {
    pub id: ObjectId,
    pub random_fields: Vec<String>,
    /// Each JSON pointer, with the value that is rendered there and the one that it gets.
    pub values: Vec<(String, Value, Value)>,
}

impl Edit {
    /// A field that is not as it was rendered has been patched since.
    pub fn apply(&self, manifest: &mut Manifest) {
        let namespace = manifest.body["metadata"]["namespace"].clone();
        for (pointer, rendered, value) in &self.values {
            if let Some(field) = manifest.body.pointer_mut(pointer).filter(|field| *field == rendered) {
                field.clone_from(value);
            }
        }
        let metadata = &manifest.body["metadata"];
        manifest.name = json::text(&metadata["name"]).into();
        if metadata["namespace"] != namespace {
            manifest.namespace = metadata["namespace"].as_str().map(Into::into);
        }
        manifest.random_fields.clone_from(&self.random_fields);
    }
}
