use jiff::Timestamp;
use serde_json::json;

use super::fixture::{check, delete};
use super::objects::*;
use crate::model::{ReleaseId, helm_record};
use crate::plan::{Inventory, ReleaseKey, ReleaseRecord};

#[test]
fn a_delete_leaves_a_record_whose_objects_may_still_exist() {
    let release = ReleaseId { namespace: set().namespace, name: "web".into() };
    let content = json!({"manifest": "{apiVersion: example.org/v1, kind: Thing, metadata: {name: t}}"});
    let record = helm_record::secret(&release, 1, Timestamp::UNIX_EPOCH, &content);
    let mut inventory = Inventory::default();
    inventory.record_release(&ReleaseKey::Chart(release), ReleaseRecord::default());
    let case = delete().with_inventory(inventory).members([config("a")]).others([record]);
    check([
        ("their kind is gone", case.clone(), "destroy a | destroy sh.helm.release.v1.web.v1"),
        ("their API server is down", case.with_api_down("example.org"), "destroy a"),
    ]);
}
