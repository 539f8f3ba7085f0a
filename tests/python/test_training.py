"""Training from Python: its results, its callbacks, and the ways in which it ends."""

import dataclasses
import json
import os
import pty
import signal
import subprocess
import sys
import threading
from pathlib import Path

import ocrtrain
import pytest
from jupyter_client.manager import start_new_kernel

ENDLESS = 100_000_000


def model_bytes(run):
    return Path(run, "model.traineddata").read_bytes()


def summary_json(run):
    return json.loads(Path(run, "summary.json").read_text())


def test_the_module_the_command_and_the_binary_write_the_same_model(lines, tiny, binary, command):
    ocrtrain.train(lines, output="module", max_lines=60, seed=7, **tiny)
    flags = ["--max-lines=60", "--seed=7", "--batch-size=6", "--net-spec", tiny["net_spec"]]
    subprocess.run([binary, "train", lines, "--output=binary", *flags], check=True)
    subprocess.run([command, "train", lines, "--output=command", *flags], check=True)
    ocrtrain.train(lines, output="other-seed", max_lines=60, seed=8, **tiny)
    assert model_bytes("module") == model_bytes("binary") == model_bytes("command") != model_bytes("other-seed")


def test_the_summary_has_the_fields_of_its_file(lines, tiny):
    base = ocrtrain.train([lines], output="-odd name", max_lines=12, **tiny)
    summary = ocrtrain.train(lines, output="run", from_model=base.model, max_lines=12, rehearsal=0, resume=False)
    assert dataclasses.asdict(summary) == summary_json("run") | {"model": Path("run/model.traineddata")}
    assert (summary.lines_trained, summary.stop_reason) == (12, "max_lines")


def test_folds_give_the_summary_of_each_run(lines, tiny):
    folds = ocrtrain.train(lines, output="folds", folds=2, max_lines=6, **tiny)
    assert folds.eval_cer.mean == pytest.approx(sum(run.eval_cer for run in folds.runs) / 2)
    assert ocrtrain.train(lines, output="one", folds=2, fold=2, max_lines=6, **tiny).eval_lines == 3


def test_the_callback_hears_of_the_run_on_the_callers_thread(lines, tiny, capfd):
    events, threads = [], set()

    def hear(event):
        events.append(event)
        threads.add(threading.get_ident())

    ocrtrain.train(lines, output="run", max_lines=120, callback=hear, progress=False, **tiny)
    assert threads == {threading.get_ident()}
    assert {"prepared", "advanced", "evaluated", "stopped"} <= {event.kind for event in events}
    last = [event for event in events if event.kind == "advanced"][-1]
    assert (last.lines, last.share_done) == (120, 1)
    assert capfd.readouterr() == ("", "")


def test_an_exception_in_the_callback_saves_a_run_that_resumes_exactly(lines, tiny):
    def give_up(event):
        if event.kind == "advanced":
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        ocrtrain.train(lines, output="run", max_lines=1200, callback=give_up, **tiny)
    assert summary_json("run")["stop_reason"] == "interrupted"
    assert 0 < summary_json("run")["lines_trained"] < 1200

    ocrtrain.train(lines, output="run", max_lines=1200, resume=True, **tiny)
    ocrtrain.train(lines, output="whole", max_lines=1200, **tiny)
    assert model_bytes("run") == model_bytes("whole")


def test_other_threads_run_during_training_and_ctrl_c_saves_it(lines, tiny):
    has_begun = threading.Event()

    def interrupt():
        has_begun.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        ocrtrain.train(lines, output="run", max_lines=ENDLESS, callback=lambda e: e.lines and has_begun.set(), **tiny)
    assert summary_json("run")["stop_reason"] == "interrupted"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_saves_the_commands_run_too(lines, tiny, command):
    flags = ["--output=run", f"--max-lines={ENDLESS}", "--net-spec", tiny["net_spec"]]
    with subprocess.Popen([command, "train", lines, *flags], stderr=subprocess.PIPE, text=True) as child:
        next(line for line in child.stderr if "lines/s" in line)
        child.send_signal(signal.SIGINT)
        assert "Traceback" not in child.stderr.read()
    assert child.returncode == 130
    assert summary_json("run")["stop_reason"] == "interrupted"


def test_a_terminal_gets_a_bar(lines, tiny, monkeypatch):
    reader, writer = pty.openpty()
    code = f"import ocrtrain; ocrtrain.train({str(lines)!r}, output='run', max_lines=60, **{tiny!r})"
    shown = b""
    with subprocess.Popen([sys.executable, "-c", code], stderr=writer) as child:
        os.close(writer)
        # Reading fails once the other end is closed.
        with pytest.raises(OSError):
            while True:
                shown += os.read(reader, 4096)
    assert child.returncode == 0
    assert b"[################] 60 lines" in shown


def test_a_notebook_gets_a_bar_and_its_stop_button_saves_the_run(lines, tiny):
    kernel, client = start_new_kernel()
    outputs = []

    def watch(message):
        outputs.append(message)
        if message["msg_type"] == "update_display_data" and not Path("pressed").exists():
            Path("pressed").touch()
            kernel.interrupt_kernel()

    try:
        code = f"import ocrtrain; ocrtrain.train({str(lines)!r}, output='run', max_lines={ENDLESS}, **{tiny!r})"
        reply = client.execute_interactive(code, output_hook=watch, timeout=120)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["ename"] == "KeyboardInterrupt"
    (bar,) = [message["content"]["data"] for message in outputs if message["msg_type"] == "display_data"]
    assert bar["text/html"].startswith("<progress")
    assert summary_json("run")["stop_reason"] == "interrupted"
