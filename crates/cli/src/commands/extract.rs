//! `ocrtrain extract`

use std::path::{PathBuf, absolute};

use anyhow::Result;
use ocrtrain_data::{Line, lstmf, records, write_bytes, write_with};

use super::Orientation;
use crate::language::{self, LanguageArguments};
use crate::report::{self, count, field};

/// Collect ground truth into line records, a unicharset and a starter traineddata
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true, value_name = "INPUT", help = super::INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// The folder to write, which train and eval then take as an input
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// Also write the lines for lstmtraining and lstmeval, as lines.lstmf and the list file lstmf.list
    #[arg(long)]
    lstmf: bool,
    #[command(flatten)]
    orientation: Orientation,
    #[command(flatten)]
    language: LanguageArguments,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let lists = self.language.lists(true)?;
        let dataset = self.orientation.read(&self.inputs)?;
        report::account_for(&dataset)?;
        let texts: Vec<String> = dataset.lines.iter().map(Line::visual_text).collect();
        let codec = self.language.codec(texts.iter().map(String::as_str))?;
        let (starter_bytes, left_out) = ocrtrain_model::starter_with(&codec, &lists);

        let [lines, unicharset, starter, stock_lines, list] =
            [records::FILE_NAME, "unicharset", "starter.traineddata", "lines.lstmf", "lstmf.list"]
                .map(|name| self.output.join(name));
        write_with(&lines, |file| records::write(file, &dataset.lines))?;
        write_bytes(&unicharset, codec.unicharset().to_string().as_bytes())?;
        write_bytes(&starter, &starter_bytes)?;
        let mut written = vec![("records", &lines), ("unicharset", &unicharset), ("starter", &starter)];
        if self.lstmf {
            write_with(&stock_lines, |file| lstmf::write(file, &dataset.lines))?;
            // Tesseract resolves the rows of a list against its working folder.
            write_bytes(&list, &[absolute(&stock_lines)?.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            written.extend([("lstmf", &stock_lines), ("list", &list)]);
        } else if stock_lines.exists() {
            report::message(format_args!(
                "warning: {} is from an earlier call; add --lstmf to renew it",
                stock_lines.display()
            ));
        }

        let (lines, characters) =
            (count(dataset.lines.len(), "line"), count(codec.unicharset().printable().count(), "character"));
        report::result(field("extracted", format_args!("{lines}, {characters}, {} skipped", dataset.skipped.len())))?;
        language::describe(&lists, &left_out)
            .into_iter()
            .try_for_each(|row| report::result(field("dictionary", row)))?;
        written.into_iter().try_for_each(|(name, path)| report::result(field(name, path.display())))
    }
}
