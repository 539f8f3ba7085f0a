//! Runs programs in a scratch folder, and makes small ground truth.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ocrtrain_data::{Dataset, Line};
use ocrtrain_files::Kind;
use ocrtrain_model::Model;
use ocrtrain_render::{FontLibrary, Synthesiser};
use ocrtrain_train::Checkpoint;
use serde_json::Value;

/// A network that is small enough to learn the ten digits in a few seconds.
pub const TINY: &str = "[1,16,0,1Ct3,3,8Mp2,2Lfys16Lbx24O1c1]";

/// A path within the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The bytes of a file in `tests/samples`.
pub fn sample(name: &str) -> Vec<u8> {
    fs::read(repository("tests/samples").join(name)).unwrap()
}

/// A temporary folder for one test. Names of files are relative to it, and programs run in it.
pub struct Scratch(tempfile::TempDir);

/// How a program ended, and what it printed.
pub struct Output {
    /// The exit status, or `None` if a signal ended the program.
    pub status: Option<i32>,
    /// Standard output.
    pub out: String,
    /// Standard error.
    pub err: String,
}

impl Output {
    /// Checks that the program succeeded.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Checks the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}{}", self.out, self.err);
        self
    }

    /// Checks that standard error contains this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no {text:?} in:\n{}", self.err);
        self
    }

    /// Checks that standard output contains this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no {text:?} in:\n{}", self.out);
        self
    }

    /// Checks that the program succeeded, and parses its standard output.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The names in a folder, sorted.
    pub fn names(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The `summary.json` in the folder of a run.
    pub fn summary(&self, run: &str) -> Value {
        serde_json::from_slice(&self.read(&format!("{run}/summary.json"))).unwrap()
    }

    /// Reads an input as the program does, with what it skips and what it warns of.
    #[track_caller]
    pub fn dataset(&self, input: &str) -> Dataset {
        ocrtrain_data::read(&[self.path(input)]).unwrap()
    }

    /// The kinds of the warnings that reading an input gives.
    #[track_caller]
    pub fn warnings(&self, input: &str) -> Vec<Kind> {
        self.dataset(input).warnings.iter().map(|found| found.problem.kind()).collect()
    }

    /// The lines of an input. It checks that none was skipped.
    #[track_caller]
    pub fn lines(&self, input: &str) -> Vec<Line> {
        let dataset = self.dataset(input);
        assert_eq!(dataset.skipped, []);
        dataset.lines
    }

    /// The transcriptions of the lines of an input.
    pub fn texts(&self, input: &str) -> Vec<String> {
        self.lines(input).iter().map(|line| line.text().into()).collect()
    }

    pub fn model(&self, name: &str) -> Model {
        Model::from_traineddata(&self.read(name)).unwrap()
    }

    /// Copies files from `tests/samples`, without their folder.
    pub fn copy(&self, names: &[&str]) {
        for name in names {
            let file_name = name.rsplit('/').next().unwrap();
            self.write(file_name, sample(name));
        }
    }

    /// A command line, split as a shell would. `ocrtrain` is the program under test.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let is_ocrtrain = words[0] == "ocrtrain";
        let program = if is_ocrtrain { env!("CARGO_BIN_EXE_ocrtrain") } else { &words[0] };
        let mut command = Command::new(program);
        command.args(&words[1..]).current_dir(self.0.path()).env("OMP_THREAD_LIMIT", "1");
        command.env("OCRTRAIN_DEVICE", "cpu").env("OCRTRAIN_CACHE", self.path(".cache"));
        // The number of threads decides the order of sums, and so the last bits of a model.
        command.env("OCRTRAIN_THREADS", "2");
        if is_ocrtrain {
            // This hides the system's fonts, so that results are the same on every machine.
            command.env("FONTCONFIG_FILE", repository("tests/support/no-fonts.conf"));
        }
        command.env_remove("OCRTRAIN_SIMD").env_remove("OCRTRAIN_MATMUL").env_remove("OCRTRAIN_LSTM");
        command
    }

    /// Runs a command line to its end.
    pub fn run(&self, line: &str) -> Output {
        finish(&mut self.command(line))
    }

    /// Starts a command, and leaves it running.
    pub fn start(&self, line: &str) -> Running {
        Running::new(&mut self.command(line))
    }

    /// The newest checkpoint of a run, if it has one.
    pub fn checkpoint(&self, run: &str) -> Option<Checkpoint> {
        let file = fs::read(self.path(run).join("checkpoint.safetensors")).ok()?;
        Some(Checkpoint::from_bytes(&file).unwrap())
    }

    /// Waits until a run has saved at least this many lines.
    #[track_caller]
    pub fn wait_for_lines(&self, run: &str, lines: u64) {
        wait_until(|| self.checkpoint(run).is_some_and(|run| run.progress.lines >= lines));
    }

    /// The rows of a JSON Lines file.
    pub fn rows(&self, name: &str) -> Vec<Value> {
        self.text(name).lines().map(|row| serde_json::from_str(row).unwrap()).collect()
    }

    /// Runs `ocrtrain train` with the tiny network.
    pub fn train(&self, arguments: &str) -> Output {
        self.run(&format!("ocrtrain train --net-spec {TINY} {arguments}"))
    }

    /// Writes `name.png`, a white image with a dashed black bar, and its transcription `name.gt.txt`.
    pub fn pair(&self, name: &str, (width, height): (u32, u32), text: &str) {
        self.write(&format!("{name}.gt.txt"), text);
        let is_ink = |x: u32, y: u32| y.abs_diff(height / 2) < 4 && x % 9 < 5;
        let shade = |x, y| image::Luma([if is_ink(x, y) { 0u8 } else { 255 }]);
        image::GrayImage::from_fn(width, height, shade).save(self.path(&format!("{name}.png"))).unwrap();
    }

    /// Renders lines of digits, as `folder/N.png` and `folder/N.gt.txt` for each seed N.
    pub fn digit_lines(&self, folder: &str, seeds: std::ops::Range<u64>) {
        let fonts = FontLibrary::new(&[]).unwrap().select(&["DejaVu Sans".into()]).unwrap();
        let synthesiser = Synthesiser::new(&digits(), fonts, |_| None).unwrap();
        for seed in seeds {
            let line = synthesiser.training_line(seed).unwrap();
            self.write(&format!("{folder}/{seed}.png"), line.image.to_png().unwrap());
            self.write(&format!("{folder}/{seed}.gt.txt"), line.text);
        }
    }
}

/// A program that is running. It is killed when this is dropped, so that a failed test leaves none behind.
pub struct Running(Option<Child>);

impl Running {
    pub fn new(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Self(Some(child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"))))
    }

    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    pub fn signal(self, name: &str) -> Self {
        signal(self.id(), name);
        self
    }

    pub fn finish(mut self) -> Output {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let out = String::from_utf8_lossy(&output.stdout).into_owned();
        let err = String::from_utf8_lossy(&output.stderr).into_owned();
        Output { status: output.status.code(), out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0
            && child.kill().is_ok()
        {
            let _ = child.wait();
        }
    }
}

/// Sends a signal, such as `TERM`, to a process.
pub fn signal(process: u32, name: &str) {
    finish(Command::new("sh").args(["-c", &format!("kill -s {name} {process}")])).ok();
}

/// Runs a command to its end.
pub fn finish(command: &mut Command) -> Output {
    Running::new(command).finish()
}

/// Waits until `condition` holds. The time limit only keeps a broken program from hanging the tests.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The number that follows `label` in a program's log, as in `BCER eval=4.2, `.
#[track_caller]
pub fn number_after(text: &str, label: &str) -> f64 {
    let (_, rest) = text.split_once(label).unwrap();
    rest.split(['%', ',', ' ', '\n']).next().unwrap().parse().unwrap()
}

/// The number of black pixels.
pub fn count_black(pixels: &[u8]) -> usize {
    pixels.iter().filter(|&&pixel| pixel == 0).count()
}

/// The quantised weights of an int8 model, matrix by matrix.
pub fn int8_levels(model: &Model) -> Vec<Vec<i8>> {
    model.network().quantised().unwrap().unwrap().into_iter().map(|block| block.levels).collect()
}

/// A text of 200 numbers.
pub fn digits() -> String {
    (1..=200u32).map(|index| format!("{} ", index * index * 7919 % 100_003)).collect()
}
