//! Writes a model as an ONNX file, whose graph goes from a line's pixels to the probabilities of its codes.
//!
//! The graph scales the line, sets its levels and pads it with noise as Tesseract does. docs/models.md describes the
//! file for its users.

#![warn(missing_docs)]

mod graph;
mod layers;
mod levels;
mod page_levels;
mod scaling;

use std::collections::{BTreeMap, BTreeSet};

use ocrtrain_model::Model;
use ocrtrain_segment::{CELL, CHANNEL_NAMES, HEIGHT_UNITS, LINE_HEIGHT, Segmenter};
use rten_onnx::onnx::{DataType, ModelProto, OperatorSetIdProto, StringStringEntryProto};
use serde_json::{Value as Json, json};

use crate::graph::{Attribute, Graph, Value};

/// The version of the inputs, the outputs and the metadata.
const VERSION: u32 = 1;
const OPERATOR_SET: i64 = 17;
const IR_VERSION: i64 = 8;
/// ONNX requires a graph to have a name, for which `rten-onnx` has no field. These bytes are a model whose graph (field
/// 7) has only a name (field 2), and protobuf merges messages that follow each other.
const GRAPH_NAME: &[u8] = b"\x3A\x0A\x12\x08ocrtrain";
/// Tesseract rounds a probability down to one of this many levels when it measures confidence.
const CONFIDENCE_LEVELS: f32 = 127.0;

/// Why a model could not be written.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The weights do not fit the network.
    #[error(transparent)]
    Weights(#[from] candle_core::Error),
    /// The graph could not be encoded.
    #[error(transparent)]
    Encoding(#[from] rten_onnx::protobuf::ProtobufError),
}

/// The bytes of a model's ONNX file. The weights of an int8 model become the floats that they stand for.
pub fn write(model: &Model) -> Result<Vec<u8>, Error> {
    let spec = model.spec();
    let graph = Graph::default();
    let image = graph.input("image", DataType::UINT8, &["batch", "height", "width", "channels"]);
    let narrowest = (1..).find(|&width| spec.steps(width) > 0).unwrap_or(1);
    let grey = scaling::to_grey_of_height(image, spec.height() as i64, narrowest as i64);
    let logits = layers::logits(levels::normalise(grey, spec.height() as i64), model.network(), model.noise_seed())?;
    let probabilities = logits.gather(2, 0).unary("Softmax");
    probabilities.output("probabilities", DataType::FLOAT, &["batch", "steps", "codes"]);
    confidence(probabilities, model.codec().blank()).output("confidence", DataType::FLOAT, &["batch"]);
    to_file(graph, metadata(model))
}

/// The bytes of a line finder's ONNX file, whose graph goes from a grey page to the maps of its cells.
pub fn write_line_finder(segmenter: &Segmenter) -> Result<Vec<u8>, Error> {
    let graph = Graph::default();
    let page = graph.input("image", DataType::UINT8, &["batch", "height", "width"]).float().unsqueeze(&[1]);
    let input = page_levels::normalise(page).transpose(&[0, 3, 2, 1]);
    let maps = layers::logits(input, segmenter.as_ref(), 1)?.unary("Sigmoid").transpose(&[0, 2, 1, 3]);
    maps.output("maps", DataType::FLOAT, &["batch", "rows", "columns", "channels"]);
    let metadata = BTreeMap::from([
        ("ocrtrain_version", json!(VERSION)),
        ("network", json!(segmenter.as_ref().spec().to_string())),
        ("line_height", json!(LINE_HEIGHT)),
        ("cell", json!(CELL)),
        ("channels", json!(CHANNEL_NAMES)),
        ("height_units", json!(HEIGHT_UNITS)),
    ]);
    to_file(graph, metadata)
}

fn to_file(graph: Graph, metadata: BTreeMap<&str, Json>) -> Result<Vec<u8>, Error> {
    // onnxruntime-web gives no access to a file's metadata, so it is an output too.
    let json = json!(metadata).to_string().into_bytes();
    graph.constant(DataType::UINT8, &[json.len()], json).output("metadata", DataType::UINT8, &["bytes"]);

    let entry =
        |(key, value): (&str, Json)| StringStringEntryProto { key: Some(key.into()), value: Some(value.to_string()) };
    let file = ModelProto {
        ir_version: Some(IR_VERSION),
        graph: Some(graph.into_proto()),
        opset_import: vec![OperatorSetIdProto { domain: Some(String::new()), version: Some(OPERATOR_SET) }],
        metadata_props: metadata.into_iter().map(entry).collect(),
        producer_name: Some("ocrtrain".into()),
        producer_version: Some(env!("CARGO_PKG_VERSION").into()),
    };
    Ok([GRAPH_NAME, &file.write_buf()?].concat())
}

/// The mean probability of the best code, over the steps where that is not the blank.
fn confidence(probabilities: Value, blank: u32) -> Value {
    let best =
        probabilities.apply("ReduceMax", &[], &[("axes", Attribute::Ints(&[2])), ("keepdims", Attribute::Int(0))]);
    let is_counted = best.greater(probabilities.gather(2, i64::from(blank))).float();
    let levels = (best * CONFIDENCE_LEVELS).unary("Floor") * is_counted;
    levels.sum(1) / is_counted.sum(1).max(1f32) / CONFIDENCE_LEVELS
}

fn metadata(model: &Model) -> BTreeMap<&'static str, Json> {
    let codec = model.reading_codec();
    let sequences: BTreeSet<&Vec<u32>> = codec.recoder().sequences().iter().collect();
    let alphabet: Vec<_> = sequences.into_iter().filter_map(|codes| Some((codec.text_of(codes)?, codes))).collect();
    let mut bidi_classes = BTreeMap::<String, String>::new();
    for character in alphabet.iter().flat_map(|(text, _)| text.chars()).collect::<BTreeSet<char>>() {
        bidi_classes.entry(format!("{:?}", unicode_bidi::bidi_class(character))).or_default().push(character);
    }
    let preprocessing = json!({
        "input": "One line in each image, dark on light, with 1 channel or with red, green and blue first.",
        "in_graph": ["scaling", "grey", "levels", "padding"],
        "height": model.spec().height(),
        "invert_below": model.invert_threshold(),
    });
    BTreeMap::from([
        ("ocrtrain_version", json!(VERSION)),
        ("network", json!(model.spec().to_string())),
        ("preprocessing", preprocessing),
        ("alphabet", json!(alphabet)),
        ("blank", json!(codec.blank())),
        ("bidi_classes", json!(bidi_classes)),
    ])
}
