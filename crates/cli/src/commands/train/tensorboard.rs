//! TensorBoard's event files, as far as curves need them: protocol buffers, each framed by its length and two checksums.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ocrtrain_data::write_bytes;
use prost::Message;

use super::folder::remove_files;

const PREFIX: &str = "events.out.tfevents.";
pub const SUFFIX: &str = ".ocrtrain";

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
    /// Optional, so that a zero is written too.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

fn framed(event: Event) -> Vec<u8> {
    let masked_checksum = |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xA282_EAD8).to_le_bytes();
    let (length, body) = ((event.encoded_len() as u64).to_le_bytes(), event.encode_to_vec());
    [&length[..], &masked_checksum(&length), &body, &masked_checksum(&body)].concat()
}

/// One record, to be appended to a file.
pub fn scalars<'a>(wall_time: f64, step: i64, values: impl Iterator<Item = (&'a str, f64)>) -> Vec<u8> {
    let values = values.map(|(tag, value)| Scalar { tag: tag.into(), simple_value: Some(value as f32) }).collect();
    framed(Event { wall_time, step, file_version: None, summary: Some(Summary { values }) })
}

/// Starts a file with these records in place of our earlier ones. A TensorBoard that is running finds it by its name.
pub fn replace(folder: &Path, wall_time: f64, records: impl Iterator<Item = u8>) -> Result<PathBuf> {
    remove_files(folder, |name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))?;
    let mut bytes = framed(Event { wall_time, step: 0, file_version: Some("brain.Event:2".into()), summary: None });
    bytes.extend(records);
    let path = folder.join(format!("{PREFIX}{wall_time:.3}{SUFFIX}"));
    write_bytes(&path, &bytes)?;
    Ok(path)
}
