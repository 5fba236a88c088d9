use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
};

use reqwest::blocking::Client;

use crate::support::{Home, Running, load, run};

fn client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

#[test]
fn a_backup_of_the_examples_serves_from_another_folder_with_the_same_token() {
    let home = Home::new();
    let first = home.start("serve --examples");
    let token = home.ok("token create -u admin").out;
    home.ok("backup copy.db");
    assert!(home.run("restore-backup copy.db").err.contains("server"));
    let live = format!("{}/skillyard.db", first.fact("data"));
    assert!(home.run(&format!("restore-backup {live} --data other")).err.contains("-wal"));
    assert_eq!(home.run(&format!("backup {live}")).code, 1);
    home.ok("restore-backup copy.db --data other");
    let second = home.start("serve --data other");
    assert!(load(second.fact("mcp_url"), Some(token.trim()), "team/qualify-lead").contains("references/scoring.md"));
    assert!(home.ok("completions bash").out.contains("restore-backup"));
}

#[test]
fn metrics_are_for_admins_and_the_log_has_the_requests_id_but_no_secret() {
    let home = Home::new();
    let mut server = home.start("serve --log-format json --log-requests");
    home.ok("user add dana");
    let metrics =
        |token: &str| client().get(format!("{}/metrics", server.fact("url"))).bearer_auth(token.trim()).send();
    assert_eq!(metrics("none").unwrap().status(), 401);
    assert_eq!(metrics(&home.ok("token create -u dana").out).unwrap().status(), 403);
    let link = server.fact("sign_in_url").to_owned();
    let answer = client().get(&link).header("x-request-id", "from-proxy").send().unwrap();
    assert_eq!(answer.headers()["x-request-id"], "from-proxy");
    let text = metrics(&home.ok("token create -u admin").out).unwrap().text().unwrap();
    assert!(text.contains("skillyard_requests_total{entrance=\"pages\",status=\"200\"} 1\n"), "{text}");

    assert_eq!(server.child.terminate(), Some(0));
    let log = std::io::read_to_string(server.child.0.stderr.take().unwrap()).unwrap();
    assert!(log.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()), "{log}");
    assert!(log.contains("from-proxy") && !log.contains(link.rsplit('/').next().unwrap()), "{log}");
}

#[test]
fn a_connection_past_the_limit_is_told_when_to_come_back() {
    let home = Home::new();
    let server = home.start("serve --max-connections 8");
    let ask = || {
        let (mut stream, mut answer) = (TcpStream::connect(&server.fact("url")["http://".len()..]).unwrap(), [0; 999]);
        stream.write_all(b"GET /readyz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
        let length = stream.read(&mut answer).unwrap();
        (stream, String::from_utf8_lossy(&answer[..length]).into_owned())
    };
    let open = Vec::from_iter((0..8).map(|_| ask()));
    assert!(open.iter().all(|(_, answer)| answer.starts_with("HTTP/1.1 200")));
    let (_, refusal) = ask();
    assert!(refusal.starts_with("HTTP/1.1 503") && refusal.contains("retry-after: "), "{refusal}");
    assert_eq!(client().get(format!("{}/healthz", server.fact("url"))).send().unwrap().status(), 200);
    drop(open);
    home.ok("whoami");
}

#[test]
fn a_public_url_with_a_path_is_refused_at_the_start() {
    let ran = run(Home::new().command("serve").env("SKILLYARD_PUBLIC_URL", "https://example.com/skills"));
    assert!(ran.code != 0 && ran.err.contains("path"), "{}", ran.err);
}

#[test]
fn bodies_that_never_end_keep_nobody_else_out() {
    let home = Home::new();
    let server = home.start("serve");
    let stall = |length: usize| {
        let mut stream = TcpStream::connect(&server.fact("url")["http://".len()..]).unwrap();
        let kind = "content-type: application/x-www-form-urlencoded";
        write!(stream, "POST /oauth/token HTTP/1.1\r\nhost: localhost\r\n{kind}\r\ncontent-length: {length}\r\n\r\na")
            .unwrap();
        stream
    };
    let _stalled = Vec::from_iter([9_999; 270].into_iter().chain([99_999; 270]).map(stall));
    let token = home.ok("token create -u admin").out;
    assert_eq!(
        client().get(format!("{}/api/v1/me", server.fact("url"))).bearer_auth(token.trim()).send().unwrap().status(),
        200
    );
}

#[test]
fn a_backup_replaces_only_a_backup() {
    let home = Home::new();
    let _server = home.start("serve");
    for text in ["Mine".into(), format!("SQLite format 3{}", "\0".repeat(99))] {
        home.write("other", &text);
        assert_eq!((home.run("backup other").code, home.read("other")), (1, text));
    }
    assert_eq!([home.run("backup copy").code, home.run("backup copy").code], [0, 0]);
}

#[test]
fn a_log_that_is_collected_gets_no_sign_in_link_and_a_failed_start_as_json() {
    let home = Home::new();
    let mut command = home.command("serve --listen 127.0.0.1:0 --log-format json");
    let mut server = Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(server.0.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("skillyard user link admin")));
    let second = home.run("serve --listen 127.0.0.1:0 --log-format json");
    assert!(serde_json::from_str::<serde_json::Value>(&second.err).unwrap()["level"] == "ERROR" && second.code == 1);
    server.terminate();
    let printed = std::io::read_to_string(server.0.stdout.take().unwrap()).unwrap();
    assert!(printed.contains("is ready") && !printed.contains("/sign-in/"), "{printed}");
}

#[test]
fn a_key_that_comes_again_with_another_body_is_another_request() {
    let home = Home::new();
    let server = home.start("serve");
    let token = home.ok("token create -u admin").out;
    let add = |name: &str| {
        let request = client().post(format!("{}/api/v1/users", server.fact("url"))).bearer_auth(token.trim());
        request
            .header("idempotency-key", "one")
            .json(&serde_json::json!({"name": name}))
            .send()
            .unwrap()
            .text()
            .unwrap()
    };
    assert!(add("dana").contains("person") && add("dana").contains("applied") && add("lee").contains("person"));
    assert!(add("Sam Smith").ends_with("starting with a letter or digit\"}"), "{}", add("Sam Smith"));
}

#[test]
fn an_upload_that_says_it_is_too_large_is_refused_unread() {
    let home = Home::new();
    let (server, token) = (home.start("serve"), home.ok("token create -u admin").out);
    let (mut stream, mut answer) = (TcpStream::connect(&server.fact("url")["http://".len()..]).unwrap(), [0; 12]);
    let head = format!("host: localhost\r\nauthorization: Bearer {}\r\ncontent-length: 9000000000", token.trim());
    write!(stream, "POST /api/v1/collections/team/import HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    stream.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"HTTP/1.1 413");
}
