//! Receives HTTP requests on any number of connections, and has them answered one at a time.

use std::io;
use std::net::TcpListener;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::StatusCode;
use hyper::body::{Body, Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use ocrtrain_job::StopHandle;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

const MAX_BODY_BYTES: usize = 64 << 10;
/// How often the server looks whether it has been stopped.
const PATIENCE: Duration = Duration::from_millis(100);

pub(crate) type Request = hyper::Request<Bytes>;
pub(crate) type Response = hyper::Response<Full<Bytes>>;

/// Takes each request that has arrived whole, with the place for its response.
type Queue = mpsc::UnboundedSender<(Request, oneshot::Sender<Response>)>;

/// Answers requests until `stop` is set, and then closes their connections.
pub(crate) fn serve(
    listener: TcpListener,
    stop: &StopHandle,
    mut answer: impl FnMut(&Request) -> Response,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let (queue, mut requests) = mpsc::unbounded_channel();
        tokio::spawn(accept(tokio::net::TcpListener::from_std(listener)?, queue));
        while !stop.is_stopped() {
            if let Ok(Some((request, waiting))) = timeout(PATIENCE, requests.recv()).await {
                // This fails only if the browser has gone, and then nobody is left to tell.
                drop(waiting.send(answer(&request)));
            }
        }
        Ok(())
    })
}

async fn accept(listener: tokio::net::TcpListener, queue: Queue) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // The process may have run out of files until another connection closes.
            sleep(PATIENCE).await;
            continue;
        };
        let queue = queue.clone();
        let service = service_fn(move |request| respond(request, queue.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An error closes the connection.
async fn respond(
    request: hyper::Request<Incoming>,
    queue: Queue,
) -> Result<Response, Box<dyn std::error::Error + Send + Sync>> {
    let (head, body) = request.into_parts();
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Ok(hyper::Response::builder().status(StatusCode::PAYLOAD_TOO_LARGE).body(Full::default())?);
    }
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await?.to_bytes();
    let (waiting, response) = oneshot::channel();
    queue.send((Request::from_parts(head, body), waiting))?;
    Ok(response.await?)
}
