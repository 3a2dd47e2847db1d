//! The `oidc` auth-provider, against a provider that a proxy plays, with the sandbox's private certificate authority.

use std::fs;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::support::{Fault, Proxy, Request, Test};

const DISCOVERY: &str = "/realm/.well-known/openid-configuration";

fn jwt(expiry: i64) -> String {
    format!("e30.{}.c2ln", URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()))
}

/// `grant` answers the requests to its token endpoint.
fn provider(t: &Test, mut grant: impl FnMut(&Request) -> Fault + Send + 'static) -> Proxy {
    t.proxy(move |request| match request.path() {
        DISCOVERY => Fault::status(302).header("location", "/moved"),
        "/moved" => {
            let endpoint = format!("https://{}/token", request.headers["host"].to_str().unwrap());
            Fault::Answer(200, json!({"token_endpoint": endpoint}).to_string())
        }
        "/token" => grant(request),
        _ => Fault::status(404),
    })
}

fn tokens(id_token: &str, refresh_token: &str) -> Fault {
    Fault::Answer(
        200,
        json!({"access_token": "unused", "id_token": id_token, "refresh_token": refresh_token}).to_string(),
    )
}

fn kubeconfig(t: &Test, api: &Proxy, provider: &Proxy, settings: &Value) -> PathBuf {
    let mut config = json!({
        "idp-issuer-url": format!("{}/realm/", provider.server.url), "client-id": "cli", "refresh-token": "hunter2+",
        "idp-certificate-authority": t.sandbox_folder().join("ca.crt"),
    });
    json_patch::merge(&mut config, settings);
    t.kubeconfig_with("oidc", |file| {
        file["clusters"][0]["cluster"]["server"] = json!(api.server.url);
        file["users"][0]["user"] = json!({"auth-provider": {"name": "oidc", "config": config}});
    })
}

#[test]
fn a_token_is_refreshed_as_kubectl_does_it() {
    let t = Test::new();
    let (api, fresh) = (t.proxy(|_| Fault::status(401)), jwt(32503680000));
    let authority = STANDARD.encode(fs::read(t.sandbox_folder().join("ca.crt")).unwrap());
    for (settings, takes_header) in [
        (json!({}), false),
        (json!({"client-secret": "a&b", "id-token": jwt(1)}), true),
        (
            json!({"client-secret": "a&b", "idp-certificate-authority": null, "idp-certificate-authority-data": authority}),
            false,
        ),
    ] {
        let token = fresh.clone();
        let provider =
            provider(&t, move |request| match request.headers.contains_key("authorization") == takes_header {
                true => tokens(&token, ""),
                false => Fault::status(401),
            });
        let grants = [t.program("kubectl", "get --raw /api"), t.kubeplan("list")].map(|command| {
            provider.clear();
            api.clear();
            command.kubeconfig(kubeconfig(&t, &api, &provider, &settings)).run().fails();
            assert_eq!(api.requests()[0].headers["authorization"], format!("Bearer {fresh}"));
            let grant = provider.requests().pop().unwrap();
            let mut form: Vec<_> = grant.body.split('&').map(String::from).collect();
            form.sort();
            (form, grant.headers.get("authorization").cloned())
        });
        assert_eq!(grants[0], grants[1]);
    }
}

#[test]
fn the_next_refresh_uses_the_new_refresh_token() {
    let t = Test::new();
    let mut expiry = 1;
    let provider = provider(&t, move |_| tokens(&jwt(std::mem::replace(&mut expiry, 32503680000)), "rotated"));
    let first = format!("Bearer {}", jwt(1));
    let api = t.proxy(move |request| Fault::status(if request.headers["authorization"] == first { 429 } else { 401 }));
    t.kubeplan("list").kubeconfig(kubeconfig(&t, &api, &provider, &json!({}))).run().fails();
    assert!(provider.requests().pop().unwrap().body.ends_with("refresh_token=rotated"));
    assert_eq!(api.requests().pop().unwrap().headers["authorization"], format!("Bearer {}", jwt(32503680000)));
}

#[test]
fn a_failed_refresh_says_why_and_quotes_no_token() {
    let t = Test::new();
    let api = t.proxy(|_| Fault::status(401));
    let refusal = json!({"error": "invalid_grant", "error_description": "hunter2+ is spent"}).to_string();
    let provider = provider(&t, move |_| Fault::Answer(400, refusal.clone()));
    for (settings, reason) in [
        (json!({}), "400 Bad Request (invalid_grant)"),
        (json!({"refresh-token": null}), "no refresh-token"),
        (json!({"idp-certificate-authority": null}), "certificate"),
        (json!({"idp-issuer-url": provider.server.url}), "404 Not Found"),
    ] {
        let list = t.kubeplan("list -o json").kubeconfig(kubeconfig(&t, &api, &provider, &settings));
        list.run().fails().error("login-failed", None).says(reason).omits("hunter2");
    }
    assert!(api.requests().is_empty());
}
