//! The web server behind the review page.
//!
//! It listens on the loopback address only. It answers only requests that name it as their host, so another site cannot
//! reach it under a name of its own, and only those that come from its own page. A request names a line, and never a
//! file.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use hyper::header::HeaderValue;
use hyper::{Method, StatusCode};
use ocrtrain_data::Lock;
use ocrtrain_run::compute::ComputeConfig;
use ocrtrain_run::output::with_writer;
use ocrtrain_run::{About, Error, Notice, Result, StopHandle, fail};
use serde_json::{Value, json};

use super::folder::Folder;
use super::http::{self, Request, Response};
use super::ranking::{Helper, rank};
use super::session::{List, Outcome, Session};

/// With the same port each time, a page that is open goes on working when the server is started again.
const USUAL_PORT: u16 = 8417;
const JSON: &str = "application/json";
const HEADERS: [(&str, &str); 4] = [
    ("content-security-policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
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
    listener: TcpListener,
    port: u16,
    session: Session,
    vertical: bool,
    _lock: Lock,
}

struct Reply {
    status: StatusCode,
    content_type: &'static str,
    body: Vec<u8>,
}

impl Reply {
    fn file(content_type: &'static str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: StatusCode::OK, content_type, body: body.into() }
    }

    fn json(status: StatusCode, value: Value) -> Self {
        Self { status, content_type: JSON, body: value.to_string().into() }
    }

    fn refusal(status: StatusCode, message: &str) -> Self {
        Self::json(status, json!({ "error": message }))
    }

    fn failure(error: Error) -> Self {
        Self::refusal(
            if error.is_usage() { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR },
            &error.to_string(),
        )
    }

    fn into_response(self) -> Response {
        let mut response = Response::new(self.body.into());
        *response.status_mut() = self.status;
        for (name, value) in HEADERS.into_iter().chain([("content-type", self.content_type)]) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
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
        Ok(Self { listener, port, session, vertical: config.vertical, _lock: lock })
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
        let listener = self.listener.try_clone()?;
        Ok(http::serve(listener, stop, |request| self.reply(request).unwrap_or_else(Reply::failure).into_response())?)
    }

    fn is_from_own_page(&self, request: &Request) -> bool {
        let own_hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let Some(host) = header(request, "Host").filter(|&host| own_hosts.iter().any(|own| own == host)) else {
            return false;
        };
        header(request, "Origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
    }

    fn reply(&mut self, request: &Request) -> Result<Reply> {
        if !self.is_from_own_page(request) {
            return Ok(Reply::refusal(
                StatusCode::FORBIDDEN,
                &format!("this server answers only its own page, {}", self.address()),
            ));
        }
        let query = request.uri().query().unwrap_or_default();
        let parameter = |name: &str| {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        Ok(match (request.method(), request.uri().path()) {
            (&Method::GET, "/") => Reply::file("text/html; charset=utf-8", include_str!("../../web/index.html")),
            (&Method::GET, "/review.css") => {
                Reply::file("text/css; charset=utf-8", include_str!("../../web/review.css"))
            }
            (&Method::GET, "/review.js") => Reply::file("text/javascript", include_str!("../../web/review.js")),
            (&Method::GET, "/row.js") => Reply::file("text/javascript", include_str!("../../web/row.js")),
            (&Method::GET, "/palette.js") => Reply::file("text/javascript", include_str!("../../web/palette.js")),
            (&Method::GET, "/folder") => Reply::json(StatusCode::OK, self.about_folder()),
            (&Method::GET, "/lines") => {
                let list: List = serde_json::from_value(json!(parameter("list"))).map_err(malformed)?;
                Reply::json(StatusCode::OK, json!(self.session.batch(list, parameter("from").parse().unwrap_or(0))))
            }
            (&Method::GET, "/image") => match self.session.image(&parameter("name"))? {
                Some(png) => Reply::file("image/png", png),
                None => Reply::refusal(StatusCode::NOT_FOUND, "there is no such line"),
            },
            (&Method::POST, "/decisions") => self.decide(request)?,
            _ => Reply::refusal(StatusCode::NOT_FOUND, "there is no such page"),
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

    fn decide(&mut self, request: &Request) -> Result<Reply> {
        // A form on another site cannot send this type, even from a browser that leaves out the origin.
        if !header(request, "Content-Type").is_some_and(|content_type| content_type.starts_with(JSON)) {
            return Ok(Reply::refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "a decision must be sent as JSON"));
        }
        let decision = serde_json::from_slice(request.body()).map_err(malformed)?;
        let (status, line) = match self.session.decide(decision)? {
            Outcome::Saved(line) => (StatusCode::OK, line),
            Outcome::Stale(line) => (StatusCode::CONFLICT, line),
            Outcome::NoSuchLine => {
                return Ok(Reply::refusal(StatusCode::NOT_FOUND, "this folder has no such line; reload the page"));
            }
        };
        Ok(Reply::json(status, json!({ "line": line, "counts": self.session.counts() })))
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn malformed(cause: serde_json::Error) -> Error {
    Error::Usage(format!("the request is malformed: {cause}"))
}
