#!/usr/bin/env python3
"""Times training on one thread, on several threads and on as many MPI ranks, and prints one JSON object.

Run it on an idle machine, with an ocrtrain that was built with --features mpi. The setups take turns, with the same
total batch. With --links, two ranks also train over TCP, from two network namespaces that the script makes and removes.
That needs root, Open MPI and iproute2.
"""

import argparse
import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from compare_peers import TOOLS, Command, run

# The namespaces have no route to any other network, so these addresses cannot clash with one.
SUBNET = "10.0.0.0/24"
ADDRESSES = ("10.0.0.1", "10.0.0.2")
UNLIMITED = "unlimited"


@contextmanager
def linked_machines(rate: str) -> Iterator[Command]:
    """Joins two new namespaces by a link of this rate, and gives an mpirun command that starts a rank in each."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        first, second = (f"ocrtrain-{os.getpid()}-{number}" for number in (1, 2))
        for name in (first, second):
            run(["ip", "netns", "add", name])
            cleanup.callback(run, ["ip", "netns", "delete", name])
        run(["ip", "link", "add", "link0", "netns", first, "type", "veth", "peer", "name", "link0", "netns", second])
        for name, address in zip((first, second), ADDRESSES):
            run(["ip", "-n", name, "address", "add", f"{address}/24", "dev", "link0"])
            for device in ("lo", "link0"):
                run(["ip", "-n", name, "link", "set", device, "up"])
            if rate != UNLIMITED:
                limit = ["tbf", "rate", rate, "burst", "64kb", "latency", "200ms"]
                run(["tc", "-n", name, "qdisc", "add", "dev", "link0", "root", *limit])

        # mpirun calls this in place of ssh. A host name of its own makes the namespace count as another machine.
        agent = Path(folder, "enter")
        agent.write_text(f'#!/bin/sh\nshift\nexec ip netns exec {second} unshare --uts sh -c "hostname second; $*"\n')
        agent.chmod(0o755)
        yield [
            *("ip", "netns", "exec", first, "mpirun", "--allow-run-as-root", "--bind-to", "none"),
            *("--host", ",".join(ADDRESSES), "--mca", "plm_rsh_agent", agent),
            *("--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", SUBNET),
        ]


def lines_per_second(command: Command) -> float:
    with tempfile.TemporaryDirectory() as output:
        run([*command, "--output", output])
        summary = json.loads(Path(output, "summary.json").read_text())
    return round(float(summary["lines_per_second"]), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lines", type=Path)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--links", nargs="+", default=[], metavar="RATE", help=f"such as {UNLIMITED}, 1gbit or 100mbit")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--max-lines", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ocrtrain", type=Path, default=TOOLS.parent / "target/release/ocrtrain")
    arguments = parser.parse_args()
    if arguments.links and arguments.ranks != 2:
        parser.error("--links joins two ranks; drop --ranks")
    flags: Command = ["--device", "cpu", "--augment", "always", "--batch-size", arguments.batch_size]
    train: Command = [arguments.ocrtrain.resolve(), "train", arguments.lines.resolve(), *flags]
    train = [*train, "--max-lines", arguments.max_lines]
    commands: dict[str, Command] = {
        "one": [*train, "--threads", 1],
        "threads": [*train, "--threads", arguments.ranks],
        "ranks": ["mpirun", "-n", arguments.ranks, *train, "--threads", 1],
    }
    rates: dict[str, list[float]] = {name: [] for name in [*commands, *arguments.links]}
    for _ in range(arguments.repeats):
        for name, command in commands.items():
            rates[name].append(lines_per_second(command))
        for link in arguments.links:
            with linked_machines(link) as mpirun:
                rates[link].append(lines_per_second([*mpirun, *train, "--threads", 1]))
    gains = {name: round(statistics.median(of) / statistics.median(rates["one"]), 2) for name, of in rates.items()}
    print(json.dumps({"lines_per_second": rates, "against_one": gains}))


if __name__ == "__main__":
    main()
