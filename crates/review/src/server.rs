//! The web server behind the review page.
//!
//! It listens on the loopback address only, and answers only requests that have its secret. They must also name it as
//! their host, so another site cannot reach it under a name of its own, and come from its own page. A request names a
//! line, and never a file.

use std::fmt::{self, Display, Formatter};

use hyper::header::HeaderValue;
use hyper::{Method, StatusCode};
use ocrtrain_files::Lock;
use ocrtrain_job::output::with_writer;
use ocrtrain_job::phrases::count;
use ocrtrain_job::{Error, Notice, Result, StopHandle, fail};
use serde_json::{Value, json};

use crate::address::Address;
use crate::config::ReviewConfig;
use crate::folder::Folder;
use crate::http::{self, Request, Response};
use crate::places::Previews;
use crate::ranking::{Helper, Ranking, rank};
use crate::session::{List, Outcome, Session};

const JSON: &str = "application/json";
const SCRIPT: &str = "text/javascript";
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];
/// The files of the page, each with its type.
const FILES: [(&str, &str, &str); 9] = [
    ("", "text/html; charset=utf-8", include_str!("../web/index.html")),
    ("review.css", "text/css; charset=utf-8", include_str!("../web/review.css")),
    ("entry.js", SCRIPT, include_str!("../web/entry.js")),
    ("model.js", SCRIPT, include_str!("../web/model.js")),
    ("palette.js", SCRIPT, include_str!("../web/palette.js")),
    ("place.js", SCRIPT, include_str!("../web/place.js")),
    ("review.js", SCRIPT, include_str!("../web/review.js")),
    ("row.js", SCRIPT, include_str!("../web/row.js")),
    ("server.js", SCRIPT, include_str!("../web/server.js")),
];

/// A server for the page on which the lines of a folder are corrected.
pub struct Review {
    address: Address,
    session: Session,
    previews: Previews,
    palette: Vec<char>,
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
        folder.check(&folder.root.join(".lock"))?;
        let lock = with_writer("review", &mut notify, |writer, _| writer.lock_folder(&config.folder))?;

        let address = Address::open(&folder.id(), config.port)?;
        let compute = &config.compute;
        let helper = config.model.as_deref().map(|model| Helper { model, vertical: config.vertical, compute });
        if helper.is_none() {
            compute.note_unused_gpu(&mut notify);
        }
        let Ranking { lines, palette, looks_vertical } = rank(&folder, listing, helper, &mut notify)?;
        let session = Session::new(folder, lines)?;
        let vertical = config.vertical || looks_vertical;
        Ok(Self { address, session, previews: Previews::default(), palette, vertical, _lock: lock })
    }

    /// The address of the page. Whoever has it can read and change the lines.
    pub fn address(&self) -> String {
        self.address.url()
    }

    /// How many drafts are left, how many transcriptions have not been reviewed, and how many lines are done.
    pub fn counts(&self) -> [usize; 3] {
        let counts = self.session.counts();
        [counts.drafts, counts.truth, counts.done]
    }

    /// Answers requests until `stop` is set. They are answered one at a time, so two decisions cannot interleave.
    pub fn serve(&mut self, stop: &StopHandle) -> Result<()> {
        let listener = self.address.listener.try_clone()?;
        Ok(http::serve(listener, stop, |request| self.reply(request).unwrap_or_else(Reply::failure).into_response())?)
    }

    fn is_from_own_page(&self, request: &Request) -> bool {
        let own_hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.address.port));
        let Some(host) = header(request, "Host").filter(|&host| own_hosts.iter().any(|own| own == host)) else {
            return false;
        };
        header(request, "Origin").is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
    }

    fn reply(&mut self, request: &Request) -> Result<Reply> {
        let Some(path) = self.address.within(request.uri().path()).filter(|_| self.is_from_own_page(request)) else {
            return Ok(Reply::refusal(
                StatusCode::FORBIDDEN,
                "open the whole address that ocrtrain review has printed",
            ));
        };
        let query = request.uri().query().unwrap_or_default();
        let parameter = |name: &str| {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
        };
        let number = |name: &str| parameter(name).parse().unwrap_or(0);
        // A form on another site cannot send this type, even from a browser that leaves out the origin.
        let is_json = header(request, "Content-Type").is_some_and(|content_type| content_type.starts_with(JSON));

        Ok(match (request.method(), path) {
            (&Method::GET, "folder") => Reply::json(StatusCode::OK, self.about_folder()),
            (&Method::GET, "lines") => {
                let list: List = serde_json::from_value(json!(parameter("list"))).map_err(malformed)?;
                Reply::json(
                    StatusCode::OK,
                    json!(self.session.batch(list, &parameter("search"), number("from"), number("skip"))),
                )
            }
            (&Method::GET, "image") => Reply::file("image/png", self.session.image(&parameter("name"))?),
            (&Method::GET, "page" | "page-size") => {
                let Some(place) = &self.session.line(&parameter("name"))?.place else { fail!("its page is not known") };
                let preview = self.previews.of(place)?;
                if path == "page" {
                    Reply::file("image/jpeg", &preview.jpeg[..])
                } else {
                    Reply::json(StatusCode::OK, json!(preview.size))
                }
            }
            (&Method::POST, _) if !is_json => {
                Reply::refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "a request must be sent as JSON")
            }
            (&Method::POST, "named-lines") => {
                let lines =
                    self.session.views(&serde_json::from_slice::<Vec<String>>(request.body()).map_err(malformed)?);
                Reply::json(StatusCode::OK, json!({ "lines": lines, "counts": self.session.counts() }))
            }
            (&Method::POST, "decisions") => {
                let (status, line) =
                    match self.session.decide(serde_json::from_slice(request.body()).map_err(malformed)?)? {
                        Outcome::Saved(line) => (StatusCode::OK, line),
                        Outcome::Stale(line) => (StatusCode::CONFLICT, line),
                    };
                Reply::json(status, json!({ "line": line, "counts": self.session.counts() }))
            }
            (method, _) => match FILES.iter().find(|(name, ..)| *name == path && method == Method::GET) {
                Some(&(_, content_type, content)) => Reply::file(content_type, content),
                None => Reply::refusal(StatusCode::NOT_FOUND, "there is no such page"),
            },
        })
    }

    fn about_folder(&self) -> Value {
        json!({
            "id": self.session.folder.id(),
            "name": self.session.folder.root.file_name().unwrap_or_default().to_string_lossy(),
            "vertical": self.vertical,
            "palette": self.palette,
            "counts": self.session.counts(),
        })
    }
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn malformed(cause: serde_json::Error) -> Error {
    Error::Usage(format!("the request is malformed: {cause}"))
}

/// How far the review has come.
impl Display for Review {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let [drafts, truth, done] = self.counts();
        write!(out, "{} and {} of ground truth to review, {done} done", count(drafts, "draft"), count(truth, "line"))
    }
}
