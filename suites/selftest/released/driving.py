"""Runs the programs as a user would, in a scratch folder."""

import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures" / "format-1"


def pinned_lines(name):
    lines = (HERE / name).read_text().splitlines()
    kept = [line for line in lines if line.strip() and not line.startswith("#")]
    assert kept, f"{name} pins nothing"
    return kept


def pinned_sections(name):
    """The lines under each [heading]."""
    sections = {}
    for line in pinned_lines(name):
        if line.startswith("[") and line.endswith("]"):
            section = sections.setdefault(line[1:-1], [])
        else:
            section.append(line)
    return sections


def pinned_json(name):
    return json.loads((HERE / name).read_text())


def query(store, statement, *values):
    with closing(sqlite3.connect(store)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def given_paths():
    paths = {
        name: os.path.abspath(os.environ[name]) for name in ("DNNFUZZ", "STANDIN", "REGRESSED")
    }
    return paths | {"CONFORMANCE": str(Path(paths["DNNFUZZ"]).with_name("dnnfuzz-conformance"))}


class Driving(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="dnnfuzz-test-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def variables(self):
        return {
            # It changes the engines, and not every machine has it.
            "DNNFUZZ_DRIVER_LIBRARY": "none",
            "CUDA_VISIBLE_DEVICES": "",
            "DNNFUZZ_LOCKS": str(self.folder),
            "DNNFUZZ_STANDIN_FAULT": "",
            "DNNFUZZ_REGRESSION": "",
            # Building each repro would take most of the time, and other tests build them.
            "CXX": "false",
        }

    def shell(self, script):
        return subprocess.run(
            ["bash", "-c", script],
            cwd=self.folder,
            env=os.environ | given_paths() | self.variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )

    def output(self, script, *codes):
        """What it prints, once it has ended with one of those codes, or else with 0."""
        answer = self.shell(script)
        self.assertIn(answer.returncode, codes or (0,), f"{script}\n{answer.stdout}{answer.stderr}")
        return answer.stdout

    def write_cases(self, lines, name="cases.txt"):
        (self.folder / name).write_text("".join(line + "\n" for line in lines))
        return shlex.quote(name)

    def document(self, name):
        return json.loads((self.folder / name).read_text())

    def copy_fixture(self, name, to=None):
        source, copy = FIXTURES / name, self.folder / (to or name)
        if source.is_dir():
            shutil.copytree(source, copy, symlinks=True)
        else:
            shutil.copy(source, copy)
        return copy

    def add_night(self, box, options=""):
        """It replays what passed on the first night, so the two compare whatever a seed draws now."""
        store = min(box.glob("nights/*/replay/run.db"))
        replayed = [
            row[0] for row in query(store, "SELECT line FROM results WHERE verdict = 'pass'")
        ]
        self.output(
            f'"$DNNFUZZ" nightly --cudnn "$STANDIN" --out {box.name} --seed 1 --op conv.fwd'
            f" --sizes tiny --cases 20 --fixed-cases 1 --corpus {self.write_cases(replayed)}"
            f" --timings {self.write_cases(['conv.fwd api=legacy'], 'timed.txt')}"
            f" --conformance ops.batchnorm.train.legacy.spatial --fail-on never {options}"
        )

    def assert_has_all(self, found, wanted):
        """Additions are no break, so only what is missing fails."""
        self.assertTrue(wanted, "nothing is pinned")
        self.assertEqual([each for each in wanted if each not in found], [], "these are gone")
