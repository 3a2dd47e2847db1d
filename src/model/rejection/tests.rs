use super::QuotedValues::{DropAll, KeepShort};
use super::*;

#[test]
fn quoted_objects_and_secret_values_are_dropped() {
    for (message, values, kept) in [
        (r#"Invalid value: "A_b": not a name"#, KeepShort, r#"Invalid value: "A_b": not a name"#),
        (r#"Invalid value: "hunter2": not JSON"#, DropAll, "Invalid value: not JSON"),
        (
            r#"Invalid value: {"env":[{"value":"x"}]}: field is immutable"#,
            KeepShort,
            "Invalid value: field is immutable",
        ),
        (r#"Invalid value: core.PodSpec{Env:"x"}: field is immutable"#, KeepShort, "Invalid value: field is immutable"),
        (r#"Invalid value: "{\"data\":\"x\"}": strict decoding"#, KeepShort, "Invalid value: strict decoding"),
        ("Invalid value: -1: must be positive", KeepShort, "Invalid value: -1: must be positive"),
        (".data.pin: expected string, got &value.valueUnstructured{Value:9182}", DropAll, ".data.pin: expected string"),
        ("pod updates may not change fields\n@@ -1 +1 @@\n- \"x\"", KeepShort, "pod updates may not change fields"),
    ] {
        assert_eq!(without_payload(message, values), kept);
    }
}
