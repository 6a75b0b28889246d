"""Kill demo runs at random moments, resume each time, and compare the tables with those of an undisturbed run.

    python tests/slow/kills.py [--kills 20] [--seed 0] [NAME=VALUE ...]

Each run in an empty folder is killed again and again until it ends; then the next begins. Signals go in turn to the
whole process group and to Snakemake alone, whose jobs then live on. At the end, a run in shards and one on one core
must give the same tables too.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TABLES = "scores.tsv", "speakers.tsv", "confusions.tsv", "classifier.tsv", "quality.tsv", "RESULTS.md", "tables.tex"
BLOWS = (os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGTERM), (os.killpg, signal.SIGINT)


def start(folder, settings, cores="all"):
    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "subspace_asr", "run", "--cores", cores, "--config", "recipe=demo", *settings]
    with (folder / "log").open("a") as log:
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)


def tables(folder, run):
    assert run.wait() == 0, f"The run failed: {folder / 'log'}"
    return {name: (folder / "work" / "demo" / "results" / name).read_bytes() for name in TABLES}


def without_network(found):
    """The rows of the other systems. A network rounds differently on another number of cores."""
    return [row for name in found if name.endswith(".tsv") for row in found[name].splitlines() if b"neural" not in row]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("settings", nargs="*")
    options = parser.parse_args()
    scratch, draw, began = Path(tempfile.mkdtemp()), random.Random(options.seed), time.monotonic()
    expected = tables(scratch / "undisturbed", start(scratch / "undisturbed", options.settings))
    duration, kills, number = time.monotonic() - began, 0, 0
    while kills < options.kills:
        number += 1
        folder = scratch / f"run{number}"
        while (run := start(folder, options.settings)) and kills < options.kills:
            try:
                run.wait(moment := draw.uniform(0, duration / 2.5))
                break
            except subprocess.TimeoutExpired:
                send, blow = BLOWS[kills % len(BLOWS)]
                send(run.pid, blow)
                run.wait()
                kills += 1
                print(f"Run {number}: {blow.name} by {send.__name__} after {moment:.1f} s", flush=True)
        assert tables(folder, run) == expected, f"The tables differ: {folder}"
        shutil.rmtree(folder)
    shards, one_core = scratch / "shards", scratch / "one_core"
    assert tables(shards, start(shards, [*options.settings, "shards=3"])) == expected, shards
    found = tables(one_core, start(one_core, options.settings, "1"))
    assert without_network(found) == without_network(expected), one_core
    shutil.rmtree(scratch)
    print(f"{kills} kills in {number} runs, three shards and one core: all tables are equal.")


if __name__ == "__main__":
    main()
