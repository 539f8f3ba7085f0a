//! The report in a real browser, and our events in the real TensorBoard.

use serde_json::{Value, json};

use crate::support::{Scratch, finish, repository};

/// A text that would run a script if it were put into a page unescaped.
const HOSTILE: &str = "</script><img src=x onerror=alert(1)>";

/// Opens a page in a frame, and prints what the browser made of it.
const PROBE: &str = r#"<pre id=found></pre><script>
function look(frame) {
    const page = frame.contentDocument;
    const all = selector => [...page.querySelectorAll(selector)];
    const left = (node, offset) => {
        const range = page.createRange();
        range.setStart(node, offset);
        range.setEnd(node, offset + 1);
        return range.getBoundingClientRect().left;
    };
    const runsLeft = cell => {
        const texts = page.createTreeWalker(cell, NodeFilter.SHOW_TEXT);
        const first = texts.nextNode();
        while (texts.nextNode());
        return left(first, 0) > left(texts.currentNode, texts.currentNode.length - 1);
    };
    found.textContent = encodeURIComponent(JSON.stringify({
        text: page.body.innerText,
        active: all("script, [onerror], [href], [src]:not([src^='data:'])").length,
        images: all("img").map(image => image.naturalWidth > 0),
        curves: all("polyline").map(curve => curve.points.length > 0),
        runs_left: Object.fromEntries(all("dd:first-of-type").map(cell => [cell.textContent, runsLeft(cell)])),
    }));
}
</script><iframe width=1000 onload=look(this) src="#;

/// What [`PROBE`] finds in a page.
fn in_browser(dir: &Scratch, page: &str) -> Value {
    dir.write("probe.html", format!("{PROBE}'{page}'></iframe>"));
    let mut browser = dir.command(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile --allow-file-access-from-files --dump-dom",
    );
    // It does not start as root with its sandbox.
    if dir.run("id -u").out == "0\n" {
        browser.arg("--no-sandbox");
    }
    let dump = finish(browser.arg(format!("file://{}", dir.path("probe.html").display()))).ok().out;
    dir.write("found", dump.split(['>', '<']).find(|part| part.starts_with("%7B")).unwrap());
    dir.run("python3 -c 'import urllib.parse; print(urllib.parse.unquote(open(\"found\").read()))'").json()
}

#[test]
#[ignore = "needs Chromium"]
fn labels_and_names_show_as_text_and_in_their_own_direction() {
    let dir = Scratch::new();
    let arabic = "كتاب جديد";
    let name = "<img src=x onerror=alert(2)>";
    dir.pair(&format!("lines/{HOSTILE}"), (900, 30), HOSTILE);
    dir.pair("lines/arabic", (400, 30), arabic);
    dir.train(&format!("lines --output out --name '{name}' --max-lines 8")).ok();
    dir.run(&format!("ocrtrain eval 'out/{name}.traineddata' lines --compare out --report eval.html")).ok();
    for (page, images, curves) in [("out/report.html", 2, 3), ("eval.html", 4, 0)] {
        let found = in_browser(&dir, page);
        let text = found["text"].as_str().unwrap();
        assert!(text.contains(&format!("lines/{HOSTILE}.png")) && text.contains(name), "{text}");
        assert_eq!(found["runs_left"], json!({ HOSTILE: false, arabic: true }));
        assert_eq!(
            [&found["active"], &found["images"], &found["curves"]],
            [&json!(0), &json!(vec![true; images]), &json!(vec![true; curves])]
        );
    }
}

#[test]
#[ignore = "needs the Python environment that .ci/run makes"]
fn tensorboard_reads_every_curve_of_a_resumed_run() {
    let dir = Scratch::new();
    dir.digit_lines("lines", 0..20);
    dir.train("lines --output out --max-lines 500").ok();
    // One TensorBoard follows the run through its resumption, and another starts afterwards.
    let script = "import json, subprocess, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
following = EventAccumulator('out').Reload()
subprocess.run([sys.argv[1], *'train lines --output out --resume --max-lines 1600'.split()], capture_output=True)
curves = [
    {tag: [[point.step, point.value] for point in run.Scalars(tag)] for tag in run.Tags()['scalars']}
    for run in [following.Reload(), EventAccumulator('out').Reload()]
]
assert curves[0] == curves[1], curves
print(json.dumps(curves[0]))";
    let mut python = std::process::Command::new(repository("target/python/bin/python"));
    python.args(["-c", script, env!("CARGO_BIN_EXE_ocrtrain")]).current_dir(dir.path("")).env("OCRTRAIN_DEVICE", "cpu");
    let curves = finish(&mut python).json();
    assert_eq!(curves.as_object().unwrap().len(), 5);
    for (tag, points) in curves.as_object().unwrap() {
        let (group, key) = tag.split_once('/').unwrap();
        let rows = dir.rows(if group == "eval" { "out/metrics.jsonl" } else { "out/progress.jsonl" });
        let point = |row: &Value| json!([row["lines"], f64::from(row[key].as_f64().unwrap() as f32)]);
        assert!(rows.len() >= 3);
        assert_eq!(*points, rows.iter().map(point).collect::<Value>(), "{tag}");
    }
}
