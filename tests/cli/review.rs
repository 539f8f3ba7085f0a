//! The server of `review`, as its page and as other programs reach it. `tests/browser` has the page in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Scratch, sample};

struct Server {
    process: Child,
    host: String,
    secret: String,
}

impl Server {
    fn start(dir: &Scratch, flags: &str) -> Self {
        let mut command = dir.command(&format!("ocrtrain review lines --port 0 {flags}"));
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let address = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, secret) = address.strip_prefix("http://").unwrap().trim_end_matches('/').split_once('/').unwrap();
        assert!(host.starts_with("127.0.0.1:"));
        Self { process, host: host.into(), secret: secret.into() }
    }

    /// Returns the status and the body. `headers` must each end in a line break.
    fn send(&self, request: &str, headers: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let request = request.replacen('/', &format!("/{}/", self.secret), 1);
        write!(stream, "{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        let response = String::from_utf8_lossy(&response);
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.send(&format!("GET {path}"), &format!("Host: {}\r\n", self.host), "")
    }

    fn lines(&self, list: &str) -> Vec<Value> {
        let batch: Value = serde_json::from_str(&self.get(&format!("/lines?list={list}")).1).unwrap();
        batch["lines"].as_array().unwrap().clone()
    }

    fn decide(&self, line: &Value, action: &str, text: &str) -> u16 {
        let headers = format!("Host: {}\r\nContent-Type: application/json\r\n", self.host);
        self.send("POST /decisions", &headers, &decision(line, action, text)).0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn decision(line: &Value, action: &str, text: &str) -> String {
    json!({ "name": line["name"], "revision": line["revision"], "action": action, "text": text }).to_string()
}

/// A folder with two drafts, of which the second is the less sure.
fn drafts() -> Scratch {
    let dir = Scratch::new();
    for (name, text) in [("page_001", "un café"), ("page_002", "déja vu")] {
        dir.pair(&format!("lines/{name}"), (200, 30), text);
        std::fs::rename(dir.path(&format!("lines/{name}.gt.txt")), dir.path(&format!("lines/{name}.pred.txt")))
            .unwrap();
    }
    dir.write("lines/page.draft.json", sample("v1/page.draft.json"));
    dir
}

#[test]
fn the_least_sure_line_comes_first_and_only_decided_lines_are_trained_on() {
    let dir = drafts();
    let server = Server::start(&dir, "");
    let lines = server.lines("drafts");
    assert_eq!((&lines[0]["name"], &lines[0]["doubtful"]), (&json!("page_002"), &json!([3])));
    assert_eq!(server.decide(&lines[0], "accept", " \n"), 400);
    assert_eq!(server.decide(&lines[0], "accept", " de\u{301}jà  vu"), 200);
    assert_eq!(dir.text("lines/page_002.gt.txt"), "déjà vu\n");
    assert_eq!(dir.dataset("lines").lines.len(), 1);

    assert_eq!(server.decide(&server.lines("done")[0], "unusable", ""), 200);
    for input in ["lines", "lines/page_002.png", "lines/page_002.gt.txt"] {
        let dataset = dir.dataset(input);
        assert!(dataset.lines.is_empty() && dataset.skipped.iter().any(|line| line.to_string().contains("unusable")));
    }
}

#[test]
fn a_replaced_transcription_can_be_brought_back_after_a_restart() {
    let dir = drafts();
    dir.write("lines/page_001.gt.txt", "un café\n");
    dir.write("lines/review.jsonl", [sample("v1/review.jsonl"), br#"{"version":1,"na"#.to_vec()].concat());
    let server = Server::start(&dir, "");
    assert_eq!(server.decide(&server.lines("done")[0], "accept", "un thé"), 200);
    drop(server);

    let server = Server::start(&dir, "");
    for expected in ["un café\n", "un cafe\n"] {
        assert_eq!(server.decide(&server.lines("done")[0], "undo", ""), 200);
        assert_eq!(dir.text("lines/page_001.gt.txt"), expected);
    }
    assert_eq!(server.lines("truth").len(), 1);
}

#[test]
fn a_decision_does_not_overwrite_what_an_editor_has_saved_since() {
    let dir = drafts();
    let server = Server::start(&dir, "");
    let line = &server.lines("drafts")[0];
    dir.write("lines/page_002.gt.txt", "from an editor");
    assert_eq!(server.decide(line, "accept", "from the page"), 409);
    assert_eq!(dir.text("lines/page_002.gt.txt"), "from an editor");
    dir.run("ocrtrain review lines").exits(1).says("in use");
}

#[test]
fn every_connection_of_a_browser_is_answered_while_the_others_stay_open() {
    let dir = drafts();
    let server = Server::start(&dir, "");
    let mut connections: Vec<TcpStream> = (0..24).map(|_| TcpStream::connect(&server.host).unwrap()).collect();
    for connection in connections.iter_mut().rev() {
        connection.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        write!(connection, "GET /{}/ HTTP/1.1\r\nHost: {}\r\n\r\n", server.secret, server.host).unwrap();
        assert_eq!(BufReader::new(connection).lines().next().unwrap().unwrap(), "HTTP/1.1 200 OK");
    }
}

#[test]
fn nothing_is_served_without_the_secret_and_the_secret_outlasts_a_restart() {
    let dir = drafts();
    let mut server = Server::start(&dir, "");
    let line = server.lines("drafts").remove(0);
    let secret = server.secret.clone();
    for guess in [String::new(), secret[1..].into(), "0".repeat(secret.len())] {
        server.secret = guess;
        for path in ["/", "/folder", "/lines?list=drafts", "/image?name=page_001"] {
            let (status, body) = server.get(path);
            assert!(status == 403 && !body.contains(&secret), "{path}: {status}");
        }
        assert_eq!(server.decide(&line, "accept", "forged"), 403);
    }
    assert!(!dir.path("lines/page_002.gt.txt").exists());
    drop(server);
    assert_eq!(Server::start(&dir, "").secret, secret);
    assert_ne!(Server::start(&drafts(), "").secret, secret);
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let dir = drafts();
    let server = Server::start(&dir, "");
    let body = decision(&server.lines("drafts")[0], "accept", "forged");
    let own = format!("Host: {}\r\n", server.host);
    let as_json = "Content-Type: application/json\r\n";
    for (headers, status) in [
        (as_json.to_owned(), 403),
        (format!("Host: example.test\r\n{as_json}"), 403),
        (format!("{own}Origin: http://example.test\r\n{as_json}"), 403),
        (format!("{own}Origin: http://127.0.0.1:1\r\n{as_json}"), 403),
        (format!("{own}Origin: null\r\n{as_json}"), 403),
        (format!("{own}Content-Type: text/plain\r\n"), 415),
    ] {
        assert_eq!(server.send("POST /decisions", &headers, &body).0, status, "{headers}");
    }
    assert_eq!(server.send("GET /lines?list=drafts", "Host: example.test\r\n", "").0, 403);
    assert!(!dir.path("lines/page_002.gt.txt").exists());
}

#[test]
fn a_large_request_is_refused_before_its_body_is_sent() {
    let dir = drafts();
    let server = Server::start(&dir, "");
    let mut connection = TcpStream::connect(&server.host).unwrap();
    let Server { secret, host, .. } = &server;
    write!(connection, "POST /{secret}/decisions HTTP/1.1\r\nHost: {host}\r\nContent-Length: 7000000\r\n\r\n").unwrap();
    assert!(BufReader::new(connection).lines().next().unwrap().unwrap().starts_with("HTTP/1.1 413"));
}

#[test]
#[cfg(unix)]
fn no_file_outside_the_folder_is_reached() {
    let dir = drafts();
    dir.pair("outside/secret", (200, 30), "secret");
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(dir.path(target), dir.path(name)).unwrap();
    link("outside", "lines/folder");
    link("outside/secret.png", "lines/linked.png");
    let server = Server::start(&dir, "");
    let lines = server.lines("drafts");
    assert_eq!((lines.len(), server.get("/image?name=page_001").0), (2, 200));
    for path in
        ["/../outside/secret.png", "/image?name=../outside/secret", "/image?name=folder/secret", "/image?name=linked"]
    {
        assert!([400, 404].contains(&server.get(path).0), "{path}");
    }
    assert_eq!(server.decide(&json!({ "name": "../outside/secret", "revision": "" }), "accept", "lost"), 400);

    link("outside/secret.gt.txt", "lines/page_002.gt.txt");
    assert_eq!(server.decide(&lines[0], "accept", "lost"), 500);
    assert!(server.lines("drafts").iter().all(|line| line["text"] != "secret"));
    assert_eq!(dir.text("outside/secret.gt.txt"), "secret");
}
