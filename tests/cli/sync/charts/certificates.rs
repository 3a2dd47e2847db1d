//! Certificates, their keys and their authorities.

use x509_parser::pem::parse_x509_pem;

use super::*;

const MAKE: &str = "{{ $ca := genCA `ca` 365 }}\
    {{ $cert := genSignedCert .Values.host (list `10.0.0.1`) (list .Values.host) 365 $ca }}";

fn leaf() -> Value {
    object("v1", "Secret", "tls", json!({"data": {"crt": "{{ b64enc $cert.Cert }}", "key": "{{ b64enc $cert.Key }}"}}))
}

/// The certificate of the authority, indented in a text.
fn bundle() -> Value {
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: trust}\ndata:\n  a: |\n    {{ .Values.v }}: |{{ $ca.Cert | nindent 6 }}".into()
}

impl Test {
    /// The certificate and its authority, once it is seen that they agree.
    #[track_caller]
    fn chain(&self, host: &str) -> [String; 2] {
        let text = self.get("ConfigMap/trust")["data"]["a"].as_str().unwrap().to_owned();
        let pems =
            [self.secret("tls", "crt"), String::from_iter(text.lines().skip(1).map(|it| it.trim().to_owned() + "\n"))];
        let [leaf, authority] = pems.each_ref().map(|pem| parse_x509_pem(pem.as_bytes()).unwrap().1);
        let [leaf, authority] = [leaf.parse_x509().unwrap(), authority.parse_x509().unwrap()];
        leaf.verify_signature(Some(authority.public_key())).unwrap();
        assert_eq!(leaf.subject().to_string(), format!("CN={host}"));
        let key = parse_x509_pem(self.secret("tls", "key").as_bytes()).unwrap().1.contents;
        let modulus = &leaf.public_key().subject_public_key.data[16..80];
        assert!(key.windows(modulus.len()).any(|it| it == modulus), "the key is not that of the certificate");
        pems
    }
}

#[test]
fn a_certificate_and_its_authority_are_kept_or_renewed_together() {
    for (t, helm) in each_helm() {
        t.chart("app", &[MAKE.into(), leaf(), bundle()]);
        let sync = |host, v| {
            t.with_values(json!({"host": host, "v": v}));
            t.kubeplan("sync").path_first(helm).run().succeeds();
            t.chain(host)
        };
        let first = sync("old", "a");
        assert_eq!(sync("old", "b"), first);
        let renamed = sync("new", "b");
        assert!(renamed[0] != first[0] && renamed[1] != first[1]);
    }
}

#[test]
fn an_authority_whose_key_is_stored_signs_the_next_certificate() {
    let t = Test::new();
    let key = object("v1", "Secret", "ca", json!({"data": {"key": "{{ b64enc $ca.Key }}"}}));
    t.chart("app", &[MAKE.into(), leaf(), bundle(), key]);
    t.upgrade(json!({"host": "old"}));
    let first = t.chain("old");
    t.upgrade(json!({"host": "new"}))
        .prints("keeps those in ConfigMap/trust, Secret/ca, and renews those in Secret/tls.");
    assert_eq!(t.chain("new")[1], first[1]);
}

#[test]
fn a_certificate_that_is_near_its_end_or_has_lost_its_authority_is_renewed_and_its_pods_restart() {
    let t = Test::new();
    t.chart("app", &[MAKE.into(), leaf(), bundle(), rolled_by("{{ randAlphaNum 9 }}")]);
    t.upgrade(json!({"host": "a"}));
    // Helm makes the same objects, for a shorter time or with another authority.
    for (days, kinds) in [("100", &["Secret", "ConfigMap"][..]), ("365", &["ConfigMap"])] {
        t.chart("other", &[MAKE.replace("365", days).into(), leaf(), bundle()]);
        for document in t.helm("template other other --set host=a").succeeds().stdout.split("---\n#") {
            let object: Value = serde_yaml::from_str(&format!("#{document}")).unwrap_or_default();
            if let Some(kind) = kinds.iter().find(|kind| object["kind"] == **kind) {
                t.patch(
                    &format!("{kind}/{}", object["metadata"]["name"].as_str().unwrap()),
                    json!({"data": object["data"]}),
                );
            }
        }
        let before = (t.secret("tls", "crt"), t.roll());
        t.run("sync").succeeds().prints("renews those in");
        assert!(t.chain("a")[0] != before.0 && t.roll() != before.1);
        t.run("diff --exit-code").succeeds();
    }
}

#[test]
fn what_only_an_install_writes_decides_what_the_rest_gets() {
    let t = Test::new();
    t.chart("app", &[MAKE.into(), leaf().annotated("helm.sh/hook", "pre-install"), bundle()]);
    t.upgrade(json!({"host": "old"}));
    let first = t.chain("old");
    t.upgrade(json!({"host": "new", "v": "b"}));
    assert_eq!(t.chain("old"), first);
}

#[test]
fn a_rollback_restores_the_certificate_of_a_hook_with_its_authority() {
    let t = Test::new();
    t.chart("app", &[MAKE.into(), leaf().annotated("helm.sh/hook", "pre-install,pre-upgrade"), bundle()]);
    t.upgrade(json!({"host": "old"}));
    let first = t.chain("old");
    t.upgrade(json!({"host": "new"}));
    t.chain("new");
    t.run("rollback").succeeds();
    assert_eq!(t.chain("old"), first);
}

#[test]
fn a_certificate_for_a_key_of_the_charts_own_is_kept_with_that() {
    let t = Test::new();
    let make = "{{ $cert := genSelfSignedCertWithKey .Values.host nil nil 30 (genPrivateKey `ecdsa`) }}\
        {{ $cert = buildCustomCert (b64enc $cert.Cert) (b64enc $cert.Key) }}";
    t.chart("app", &[make.into(), leaf()]);
    t.upgrade(json!({"host": "old"}));
    let [certificate, key] = ["crt", "key"].map(|key| t.secret("tls", key));
    t.upgrade(json!({"host": "new"}));
    assert!(t.secret("tls", "crt") != certificate && t.secret("tls", "key") == key);
}
