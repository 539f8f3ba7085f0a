//! The web server behind the review page.
//!
//! It listens on the loopback address only. It answers only requests that name it as their host, so another site cannot
//! reach it under a name of its own, and only those that come from its own page. A request names a line, and never a
//! file.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use ocrtrain_data::Lock;
use ocrtrain_run::compute::ComputeConfig;
use ocrtrain_run::output::with_writer;
use ocrtrain_run::{About, Error, Notice, Result, StopHandle, fail};
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

use super::folder::Folder;
use super::ranking::{Helper, rank};
use super::session::{List, Outcome, Session};

/// With the same port each time, a page that is open goes on working when the server is started again.
const USUAL_PORT: u16 = 8417;
const MAX_BODY_BYTES: usize = 64 << 10;
/// A larger body is not even read in order to be thrown away.
const MAX_DRAINED_BYTES: usize = 64 << 20;
/// How often the server looks whether it has been stopped.
const PATIENCE: Duration = Duration::from_millis(100);
const JSON: &str = "application/json";
const HEADERS: [(&str, &str); 4] = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
];

/// The settings of a [`Review`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReviewConfig {
    /// The folder of line images, with their `.pred.txt` or `.gt.txt` files.
    pub folder: PathBuf,
    /// The port, or 0 for any that is free. The default is 8417 if that is free.
    pub port: Option<u16>,
    /// A model that reads the images which have no draft, and finds the transcriptions that are likely to be wrong.
    pub model: Option<PathBuf>,
    /// Whether the text is vertical, which the model needs to know.
    pub vertical: bool,
    /// The threads and the device for the model.
    pub compute: ComputeConfig,
}

impl ReviewConfig {
    /// Settings to review a folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), port: None, model: None, vertical: false, compute: ComputeConfig::default() }
    }
}

/// A server for the page on which the lines of a folder are corrected.
pub struct Review {
    server: Server,
    port: u16,
    session: Session,
    vertical: bool,
    _lock: Lock,
}

struct Reply {
    status: u16,
    content_type: &'static str,
    body: Vec<u8>,
}

impl Reply {
    fn file(content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, content_type, body: body.into() }
    }

    fn json(status: u16, value: Value) -> Self {
        Self { status, content_type: JSON, body: value.to_string().into() }
    }

    fn refusal(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "error": message }))
    }
}

impl Review {
    /// Lists and ranks the lines, locks their folder, and starts to listen.
    pub fn open(config: &ReviewConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Self> {
        let folder = Folder::open(&config.folder)?;
        let mut listing = folder.list()?;
        if !listing.skipped.is_empty() {
            notify(Notice::Skipped(std::mem::take(&mut listing.skipped)));
        }
        if listing.lines.is_empty() {
            fail!("{}: it has no line images; make some with `ocrtrain draft`", config.folder.display());
        }
        folder.path_of(".lock")?;
        let lock = with_writer("review", &mut notify, |writer, _| writer.lock_folder(&config.folder))?;

        let bind = |port: u16| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match config.port {
            Some(port) => bind(port).about(format_args!("cannot listen on port {port}, so choose another --port"))?,
            None => bind(USUAL_PORT).or_else(|_| bind(0)).about("cannot listen on the loopback address")?,
        };
        let port = listener.local_addr()?.port();

        let compute = &config.compute;
        let helper = config.model.as_deref().map(|model| Helper { model, vertical: config.vertical, compute });
        if helper.is_none() && (compute.device.names_a_gpu() || compute.refresh_profile) {
            notify(Notice::NoGpuUsed);
        }
        let ranking = rank(&folder, listing, helper, &mut notify)?;
        let session = Session::new(folder, ranking)?;
        let server = Server::from_listener(listener, None).map_err(|cause| Error::Failed(cause.to_string()))?;
        Ok(Self { server, port, session, vertical: config.vertical, _lock: lock })
    }

    /// The address of the page.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/", self.port)
    }

    /// How many drafts are left, how many transcriptions have not been reviewed, and how many lines are done.
    pub fn counts(&self) -> [usize; 3] {
        let counts = self.session.counts();
        [counts.drafts, counts.truth, counts.done]
    }

    /// Answers requests until `stop` is set. They are answered one at a time, so two decisions cannot interleave.
    pub fn serve(&mut self, stop: &StopHandle) -> Result<()> {
        while !stop.is_stopped() {
            let Some(mut request) = self.server.recv_timeout(PATIENCE)? else { continue };
            if let Some(length) = request.body_length().filter(|&length| length > MAX_BODY_BYTES) {
                refuse_large(request, length);
                continue;
            }
            let reply = self
                .reply(&mut request)
                .unwrap_or_else(|error| Reply::refusal(if error.is_usage() { 400 } else { 500 }, &error.to_string()));
            let mut response = Response::from_data(reply.body).with_status_code(reply.status);
            let headers = HEADERS.into_iter().chain([("Content-Type", reply.content_type)]);
            for header in headers.flat_map(|(name, value)| Header::from_bytes(name, value)) {
                response.add_header(header);
            }
            // This fails only if the browser has gone, and then nobody is left to tell.
            drop(request.respond(response));
        }
        Ok(())
    }

    fn is_from_own_page(&self, request: &Request) -> bool {
        let own_hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let Some(host) = header(request, "Host").filter(|&host| own_hosts.iter().any(|own| own == host)) else {
            return false;
        };
        header(request, "Origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
    }

    fn reply(&mut self, request: &mut Request) -> Result<Reply> {
        if !self.is_from_own_page(request) {
            return Ok(Reply::refusal(403, &format!("this server answers only its own page, {}", self.address())));
        }
        let url = request.url().to_owned();
        let (path, query) = url.split_once('?').unwrap_or((&url, ""));
        let parameter = |name: &str| {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        Ok(match (request.method(), path) {
            (Method::Get, "/") => Reply::file("text/html; charset=utf-8", include_str!("../../web/index.html")),
            (Method::Get, "/review.css") => {
                Reply::file("text/css; charset=utf-8", include_str!("../../web/review.css"))
            }
            (Method::Get, "/review.js") => Reply::file("text/javascript", include_str!("../../web/review.js")),
            (Method::Get, "/row.js") => Reply::file("text/javascript", include_str!("../../web/row.js")),
            (Method::Get, "/palette.js") => Reply::file("text/javascript", include_str!("../../web/palette.js")),
            (Method::Get, "/folder") => Reply::json(200, self.about_folder()),
            (Method::Get, "/lines") => {
                let list: List = serde_json::from_value(json!(parameter("list"))).map_err(malformed)?;
                Reply::json(200, json!(self.session.batch(list, parameter("from").parse().unwrap_or(0))))
            }
            (Method::Get, "/image") => match self.session.image(&parameter("name"))? {
                Some(png) => Reply::file("image/png", png),
                None => Reply::refusal(404, "there is no such line"),
            },
            (Method::Post, "/decisions") => self.decide(request)?,
            _ => Reply::refusal(404, "there is no such page"),
        })
    }

    fn about_folder(&self) -> Value {
        json!({
            "name": self.session.folder.root.file_name().unwrap_or_default().to_string_lossy(),
            "vertical": self.vertical,
            "palette": self.session.palette,
            "counts": self.session.counts(),
        })
    }

    fn decide(&mut self, request: &mut Request) -> Result<Reply> {
        // A form on another site cannot send this type, even from a browser that leaves out the origin.
        if !header(request, "Content-Type").is_some_and(|content_type| content_type.starts_with(JSON)) {
            return Ok(Reply::refusal(415, "a decision must be sent as JSON"));
        }
        let decision = serde_json::from_reader(request.as_reader().take(MAX_BODY_BYTES as u64)).map_err(malformed)?;
        let (status, line) = match self.session.decide(decision)? {
            Outcome::Saved(line) => (200, line),
            Outcome::Stale(line) => (409, line),
            Outcome::NoSuchLine => return Ok(Reply::refusal(404, "this folder has no such line; reload the page")),
        };
        Ok(Reply::json(status, json!({ "line": line, "counts": self.session.counts() })))
    }
}

/// When a request is dropped, `tiny_http` makes room for the rest of its body and waits for it.
fn refuse_large(request: Request, length: usize) {
    let refusal = Response::empty(413);
    if length <= MAX_DRAINED_BYTES {
        drop(thread::Builder::new().spawn(move || request.respond(refusal)));
    } else {
        std::mem::forget(request.upgrade("HTTP/1.1", refusal));
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

fn malformed(cause: serde_json::Error) -> Error {
    Error::Usage(format!("the request is malformed: {cause}"))
}
