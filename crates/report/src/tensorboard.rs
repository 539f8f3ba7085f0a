//! TensorBoard's event files, as far as curves need them: protocol buffers, each framed by its length and two checksums.

use std::fs;
use std::path::{Path, PathBuf};

use ocrtrain_files::Writer;
use ocrtrain_job::run_files::TENSORBOARD_SUFFIX as SUFFIX;
use ocrtrain_job::{About, Result};
use prost::Message;

const PREFIX: &str = "events.out.tfevents.";
/// When a session has this status, TensorBoard forgets the points that it has from the event's step on.
const START: i32 = 1;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    session_log: Option<SessionLog>,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// It is optional so that a zero is written too.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

fn framed(event: Event) -> Vec<u8> {
    let masked_checksum = |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes();
    let body = event.encode_to_vec();
    let length = (body.len() as u64).to_le_bytes();
    [&length[..], &masked_checksum(&length), &body, &masked_checksum(&body)].concat()
}

/// One record, to be appended to a file.
pub fn scalars<'a>(wall_time: f64, step: i64, values: impl Iterator<Item = (&'a str, f64)>) -> Vec<u8> {
    let values = values.map(|(tag, value)| Scalar { tag: tag.into(), simple_value: Some(value as f32) }).collect();
    framed(Event { wall_time, step, summary: Some(Summary { values }), ..Event::default() })
}

/// Starts a file with these records in place of our earlier ones. A TensorBoard that is running finds it by its name.
pub fn replace(writer: &Writer, folder: &Path, wall_time: f64, records: impl Iterator<Item = u8>) -> Result<PathBuf> {
    let header = framed(Event { wall_time, file_version: Some("brain.Event:2".into()), ..Event::default() });
    let mut earlier = event_files(folder)?;
    // TensorBoard stops following a run if the file that it is reading goes, so that one is only emptied.
    if let Some(last) = earlier.pop() {
        writer.adopt(&last);
        writer.write_bytes(&last, &header)?;
    }
    for path in earlier {
        fs::remove_file(&path).about(format_args!("cannot remove {}", path.display()))?;
    }
    let mut bytes = header;
    bytes.extend(framed(Event { wall_time, session_log: Some(SessionLog { status: START }), ..Event::default() }));
    bytes.extend(records);
    let path = folder.join(format!("{PREFIX}{wall_time:.3}{SUFFIX}"));
    writer.write_bytes(&path, &bytes)?;
    Ok(path)
}

/// Our event files in a folder, with the oldest first.
fn event_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).about(folder.display())?.flatten() {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX)) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}
