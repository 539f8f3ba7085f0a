//! `ocrtrain export`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_data::{Line, read_bytes};
use ocrtrain_device::Device;
use ocrtrain_model::{Activation, Layer, Model, Precision};
use ocrtrain_render::{FontLibrary, LineStyle};

use crate::{device, models, output, own_words, report};

/// Write a model as a .traineddata file, keeping any dictionaries
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = models::HELP)]
    model: PathBuf,
    /// The file to write. Tesseract finds it if it is called LANGUAGE.traineddata
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Store 8-bit weights: an eighth of the size, and faster in Tesseract [default: as the model has them]
    #[arg(long, conflicts_with = "float")]
    int8: bool,
    /// Store float weights
    #[arg(long)]
    float: bool,
    /// Leave out the word, number and punctuation dictionaries, which can work against new characters and spellings
    #[arg(long)]
    no_dictionaries: bool,
    /// Lines on which to measure what int8 costs [default: a run's evaluation lines, or the model's own words, rendered]
    #[arg(long, value_name = "INPUT", conflicts_with = "float", requires = "int8")]
    eval: Vec<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut model = models::load(&self.model)?;
        let writer = output::writer("export").reading(models::files(&self.model)).reading_ground_truth(&self.eval);
        writer.check(&self.output)?;
        if self.replaces_the_starting_model() {
            writer.disown(&self.output);
        }
        let precision = match (self.int8, self.float) {
            (true, _) => Precision::Int8,
            (_, true) => Precision::Float,
            _ => model.precision(),
        };
        let is_unbounded = |layer: &&Layer| {
            matches!(layer, Layer::Convolution { activation: Activation::Relu | Activation::Linear, .. })
        };
        if let Some(layer) = model.spec().layers().iter().find(is_unbounded).filter(|_| precision == Precision::Int8) {
            report::message(format_args!(
                "warning: in int8, Tesseract cuts the outputs of {layer} off at 1; check the result with eval"
            ));
        }
        let is_quantised = precision != model.precision() && precision == Precision::Int8;
        let cost = (is_quantised || !self.eval.is_empty())
            .then(|| self.cost(&model, &Model::from_traineddata(&model.to_traineddata(precision)?)?))
            .transpose()?;
        if self.no_dictionaries {
            model.drop_dictionaries();
        }
        let bytes = model.to_traineddata(precision)?;
        writer.write_bytes(&self.output, &bytes)?;
        report::result(format_args!("wrote {} ({precision}, {} bytes)", self.output.display(), bytes.len()))?;
        cost.map_or(Ok(()), report::result)
    }

    /// Whether the output is the model that this run was fine-tuned from, which an earlier export may have written.
    fn replaces_the_starting_model(&self) -> bool {
        let is_the_same = || {
            let base = models::last_whole_checkpoint(&self.model).ok()?.0.base?;
            let old = Model::from_traineddata(&read_bytes(&self.output).ok()?).ok()?;
            Some(old.to_traineddata(Precision::Float).ok()? == base.to_traineddata(Precision::Float).ok()?)
        };
        self.output.is_file() && is_the_same() == Some(true)
    }

    fn cost(&self, model: &Model, exported: &Model) -> Result<String> {
        let cpu = Device::cpu(&device::start_host(None)?);
        let (lines, which) = self.lines(model)?;
        if lines.is_empty() {
            return Ok(
                "what int8 costs is not measured, as no font here draws this script; give lines with --eval".into()
            );
        }
        let cer = |model| Ok::<_, anyhow::Error>(device::evaluate(&cpu, model, &lines)?.errors.cer());
        let (before, after, lines) = (cer(model)?, cer(exported)?, report::count(lines.len(), "line"));
        Ok(format!("int8 costs {:.2} points: CER {after:.2}%, from {before:.2}%, on {lines} {which}", after - before))
    }

    /// The lines to measure on, and what they are.
    fn lines(&self, model: &Model) -> Result<(Vec<Line>, &str)> {
        let of_run = [self.model.join(models::EVALUATION_FILE)];
        let (inputs, which) = match &self.eval[..] {
            [] if of_run[0].is_file() => (&of_run[..], "that the run was evaluated on"),
            [] => {
                let synthesiser = own_words::synthesiser(model, FontLibrary::new(&[])?.all(), LineStyle::default())?;
                let rendered = synthesiser.map(|words| words.held_out_lines()).transpose()?.unwrap_or_default();
                return Ok((own_words::to_lines(rendered, "the model")?, "rendered from the model's own words"));
            }
            inputs => (inputs, "of --eval"),
        };
        let dataset = ocrtrain_data::read(inputs)?;
        report::account_for(&dataset)?;
        Ok((dataset.lines, which))
    }
}
