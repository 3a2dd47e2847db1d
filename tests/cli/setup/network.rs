//! The way to the server: TLS, proxies and compression.

use std::io;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Command, Fault, Server, Signal, Test, eventually, repository};

/// A name that no resolver knows: only a proxy of the test's can lead to it.
const HIDDEN: &str = "cluster.invalid";

fn list_on(t: &Test, fields: Value) -> Command {
    let edit = |file: &mut Value| json_patch::merge(&mut file["clusters"][0]["cluster"], &fields);
    t.kubeplan("list").kubeconfig(t.kubeconfig_with("cluster", edit))
}

/// A forward proxy that leads to one server, whatever it is asked for.
struct Tunnel {
    server: Server,
    /// What each client said before its tunnel opened.
    greetings: Arc<Mutex<Vec<String>>>,
}

impl Tunnel {
    fn start(t: &Test, scheme: &'static str, to: &str) -> Self {
        let greetings = Arc::<Mutex<Vec<String>>>::default();
        let (log, to) = (greetings.clone(), to.trim_start_matches("https://").to_owned());
        let server = Server::of_streams((scheme == "https").then(|| t.tls()), move |mut client| {
            let (log, to) = (log.clone(), to.clone());
            async move {
                let greeting =
                    if scheme == "socks5" { socks5(&mut client).await? } else { connect(&mut client).await? };
                log.lock().unwrap().push(greeting);
                tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(to).await?).await.map(drop)
            }
        });
        Self { server, greetings }
    }

    fn url(&self, scheme: &str) -> String {
        format!("{scheme}://me:p%40ss@{}", self.server.url.split_once("://").unwrap().1)
    }
}

async fn connect(client: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(client.read_u8().await?.into());
    }
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    Ok(head)
}

/// RFC 1928 with a password (RFC 1929) and a host name.
async fn socks5(client: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> io::Result<String> {
    async fn field(client: &mut (impl AsyncRead + Unpin), skip: usize) -> io::Result<String> {
        client.read_exact(&mut vec![0; skip]).await?;
        let mut bytes = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut bytes).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
    field(client, 1).await?;
    client.write_all(&[5, 2]).await?;
    let (user, password) = (field(client, 1).await?, field(client, 0).await?);
    client.write_all(&[1, 0]).await?;
    let (host, port) = (field(client, 4).await?, client.read_u16().await?);
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok(format!("{host}:{port} {}", STANDARD.encode(format!("{user}:{password}"))))
}

#[test]
fn each_kind_of_proxy_works_from_the_kubeconfig_and_the_environment() {
    let t = Test::new();
    for scheme in ["http", "https", "socks5"] {
        let tunnel = Tunnel::start(&t, scheme, t.server());
        let mut cluster = json!({"server": format!("https://{HIDDEN}:6443"), "tls-server-name": "localhost"});
        list_on(&t, cluster.clone()).env("HTTPS_PROXY", tunnel.url(scheme)).run().succeeds();
        cluster["proxy-url"] = json!(tunnel.url(scheme));
        list_on(&t, cluster).env("NO_PROXY", "*").run().succeeds();
        let greeting = tunnel.greetings.lock().unwrap().pop().unwrap();
        assert!(
            greeting.contains("cluster.invalid:6443") && greeting.contains(&STANDARD.encode("me:p@ss")),
            "{greeting}"
        );
    }
}

#[test]
fn a_proxy_that_refuses_is_named_without_its_password_and_loopback_ignores_it() {
    let t = Test::new();
    let refusing = Server::of_files(t.path(""));
    let url = refusing.url.replace("://", "://me:hunter2@");
    list_on(&t, json!({"proxy-url": url})).run().fails().says(&format!("the proxy {}", refusing.url)).omits("hunter2");
    t.kubeplan("list").env("HTTPS_PROXY", url).run().succeeds();
}

#[test]
fn the_servers_certificate_is_verified_unless_the_kubeconfig_says_not_to() {
    let t = Test::new();
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap().cert.pem();
    list_on(&t, json!({"certificate-authority-data": STANDARD.encode(stranger)})).run().fails().says("certificate");
    list_on(&t, json!({"tls-server-name": "other.invalid"})).run().fails().says("other.invalid");
    list_on(&t, json!({"tls-server-name": "kubernetes.default.svc"})).run().succeeds();

    let own = t.sandbox_folder().join("server.crt");
    list_on(&t, json!({"certificate-authority-data": null, "certificate-authority": own})).run().succeeds();
    list_on(&t, json!({"certificate-authority-data": null, "insecure-skip-tls-verify": true})).run().succeeds();
    let system = || list_on(&t, json!({"certificate-authority-data": null}));
    system().run().fails().says("certificate");
    system().env("SSL_CERT_FILE", t.sandbox_folder().join("ca.crt")).run().succeeds();
}

/// A server with a self-signed certificate for these years, which answers 401; and that certificate in PEM.
fn self_signed_server(from: i32, until: i32, is_ca: IsCa) -> (Server, String) {
    let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    (params.not_before, params.not_after) = (date_time_ymd(from, 1, 1), date_time_ymd(until, 1, 1));
    params.is_ca = is_ca;
    let key = KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap();
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    #[expect(deprecated, reason = "the same provider as kubeplan's")]
    let config =
        rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate.der().clone()], key);
    let server = Server::of_streams(Some(Arc::new(config.unwrap()).into()), |mut client| async move {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(client.read_u8().await?);
        }
        client.write_all(b"HTTP/1.1 401 Unauthorized\r\ncontent-length: 7\r\n\r\nreached").await?;
        tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
    });
    (server, certificate.pem())
}

#[test]
fn a_pinned_certificate_is_accepted_only_within_its_validity_period() {
    let t = Test::new();
    for is_ca in [IsCa::NoCa, IsCa::Ca(BasicConstraints::Unconstrained)] {
        for (from, until, verdict) in
            [(2000, 2999, "reached"), (2000, 2001, "certificate expired"), (2998, 2999, "certificate not valid yet")]
        {
            let (server, pem) = self_signed_server(from, until, is_ca);
            let mut cluster = json!({"server": server.url, "certificate-authority-data": STANDARD.encode(pem)});
            list_on(&t, cluster.clone()).run().fails().says(verdict);
            cluster["tls-server-name"] = json!("other.invalid");
            list_on(&t, cluster).run().fails().says("invalid peer certificate");
        }
    }
}

#[test]
fn a_pinned_certificate_does_not_displace_the_other_authorities() {
    let t = Test::new();
    let (_, pinned) = self_signed_server(2000, 2999, IsCa::NoCa);
    let both = pinned + &std::fs::read_to_string(t.sandbox_folder().join("ca.crt")).unwrap();
    list_on(&t, json!({"certificate-authority-data": STANDARD.encode(both)})).run().succeeds();
}

#[test]
fn large_answers_are_compressed_except_on_loopback() {
    let t = Test::new();
    let large = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}, "data": {"text": "x".repeat(300_000)}});
    t.write("large.json", large.to_string());
    t.run("sync -f large.json --name shop").succeeds();

    let proxy = t.proxy(|_| Fault::None);
    let tunnel = Tunnel::start(&t, "http", &proxy.server.url);
    let largest_answer = |fields: Value| {
        let kubeconfig = t.kubeconfig_with("far", |file| {
            file["clusters"][0]["cluster"]["server"] = json!(proxy.server.url);
            json_patch::merge(&mut file["clusters"][0]["cluster"], &fields);
        });
        proxy.clear();
        t.kubeplan("diff -f large.json --name shop --exit-code").kubeconfig(kubeconfig).run().succeeds();
        let lists = proxy.requests().into_iter().filter(|request| request.path().ends_with("/configmaps"));
        lists.map(|request| request.response_size).max().unwrap()
    };
    assert!(largest_answer(json!({})) > 300_000);
    assert!(largest_answer(json!({"proxy-url": tunnel.url("http")})) < 30_000);
    assert!(largest_answer(json!({"proxy-url": tunnel.url("http"), "disable-compression": true})) > 300_000);
}

#[test]
fn watches_are_asked_for_uncompressed() {
    let t = Test::new();
    t.write("held.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}");
    t.run("sync -f held.yaml --name shop").succeeds();

    let proxy = t.proxy(|_| Fault::None);
    let tunnel = Tunnel::start(&t, "http", &proxy.server.url);
    let kubeconfig = t.kubeconfig_with("far", |file| {
        file["clusters"][0]["cluster"]["server"] = json!(proxy.server.url);
        file["clusters"][0]["cluster"]["proxy-url"] = json!(tunnel.url("http"));
    });
    let mut delete = t.kubeplan("delete --name shop").kubeconfig(kubeconfig).spawn();
    proxy.wait_for(|request| request.is_watch());
    t.patch("ConfigMap/held", json!({"metadata": {"finalizers": null}}));
    delete.wait().succeeds();
    for request in proxy.requests() {
        let encoding = if request.is_watch() { "identity" } else { "gzip" };
        assert_eq!(request.headers["accept-encoding"], encoding, "{request:?}");
    }
}

#[test]
fn credentials_are_not_sent_over_plain_http() {
    let t = Test::new();
    let heard = Arc::<Mutex<String>>::default();
    let log = heard.clone();
    let plain = Server::of_streams(None, move |mut client| {
        let log = log.clone();
        async move {
            let mut head = [0; 4096];
            let length = client.read(&mut head).await?;
            log.lock().unwrap().push_str(&String::from_utf8_lossy(&head[..length]));
            client.write_all(b"HTTP/1.1 401 Unauthorized\r\nconnection: close\r\ncontent-length: 0\r\n\r\n").await
        }
    });
    list_on(&t, json!({"server": plain.url})).run().fails();
    let heard = heard.lock().unwrap();
    assert!(heard.contains("kubeplan/") && !heard.contains(t.token()), "{heard}");
}

#[test]
fn many_requests_share_few_connections() {
    let t = Test::new();
    let tunnel = Tunnel::start(&t, "http", t.server());
    let objects = (0..50).map(|n| format!("---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: n{n}}}}}\n"));
    t.write("many.yaml", objects.collect::<String>());
    let edit = |file: &mut Value| file["clusters"][0]["cluster"]["proxy-url"] = json!(tunnel.url("http"));
    t.kubeplan("sync -f many.yaml --name shop").kubeconfig(t.kubeconfig_with("tunnelled", edit)).run().succeeds();
    let connections = tunnel.greetings.lock().unwrap().len();
    assert!((1..10).contains(&connections), "{connections} connections: HTTP/2 needs only those of the first requests");
}

#[test]
fn more_watches_than_a_connection_has_streams_do_not_block_a_delete() {
    let t = Test::new();
    let namespaces: Vec<_> = (0..110).map(|n| format!("$NS-{n}")).collect();
    let held = |namespace: &String| {
        t.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        let metadata = json!({"name": "held", "namespace": namespace, "finalizers": ["example.com/hold"]});
        format!("{}\n", json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))
    };
    t.write("spread.json", namespaces.iter().map(held).collect::<String>());
    t.run("sync -f spread.json --name spread").succeeds();

    let mut delete = t.kubeplan("delete --name spread").spawn();
    let places: Vec<_> = namespaces.iter().map(|namespace| t.in_namespace(namespace)).collect();
    for place in &places {
        eventually("it is terminating", || place.get("ConfigMap/held")["metadata"]["deletionTimestamp"].is_string());
    }
    // The lock's renewal is a request that must get past all the watches.
    let renewed = || t.get("Lease/kubeplan.spread")["spec"]["renewTime"].clone();
    let before = renewed();
    eventually("the lock is renewed", || renewed() != before);
    for place in &places {
        place.patch("ConfigMap/held", json!({"metadata": {"finalizers": null}}));
    }
    delete.wait().succeeds().omits("retrying");
}

#[test]
fn a_controller_reports_a_failed_watch_but_not_an_expired_one() {
    let t = Test::private();
    t.apply(std::fs::read_to_string(repository("templates/reconcile-operator/crd.yaml")).unwrap());
    for (code, is_reported) in [(410, false), (500, true)] {
        let mut watches = 0;
        let proxy = t.proxy(move |request| {
            watches += usize::from(request.is_watch());
            let event = json!({"type": "ERROR", "object": {"kind": "Status", "code": code, "message": "injected"}});
            if request.is_watch() && watches == 1 { Fault::Answer(200, format!("{event}\n")) } else { Fault::None }
        });
        let mut run = t.kubeplan("reconcile operator o --watch").kubeconfig(&proxy.kubeconfig).spawn();
        eventually("it watches again", || proxy.requests().iter().filter(|request| request.is_watch()).count() == 2);
        if is_reported {
            run.wait_for("the errors above have cleared");
        }
        assert_eq!(run.signal(Signal::TERM).wait().succeeds().stderr.contains("injected"), is_reported);
    }
}

#[test]
fn a_controller_that_may_not_list_or_watch_does_not_start() {
    let t = Test::private();
    t.apply(std::fs::read_to_string(repository("templates/reconcile-experiment/crd.yaml")).unwrap());
    let refusal = json!({"message": r#"User "u" cannot do that to resource "trials""#});
    for refuses_watch in [false, true] {
        let refusal = refusal.to_string();
        let proxy = t.proxy(move |request| {
            let is_refused = request.path().ends_with("/trials") && request.is_watch() == refuses_watch;
            if is_refused { Fault::Answer(403, refusal.clone()) } else { Fault::None }
        });
        let reconcile = t.kubeplan("reconcile experiment --watch").kubeconfig(&proxy.kubeconfig);
        reconcile.run().fails().says("cannot watch every Trial");
    }
}
