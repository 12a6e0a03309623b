"""The signatures of findings and of changes."""

import json
from pathlib import Path

from driving import Driving, pinned_json, pinned_sections, query

OUTCOME = ("verdict", "tier", "status", "call", "rule", "reason", "signature")
PLAN = ("engines_planned", "first_engine", "workspace_bytes")


def pairs_in(name):
    """For each command, its cases and what is due for each."""
    return {
        command: dict(line.split(" => ") for line in lines)
        for command, lines in pinned_sections(name).items()
    }


def parts_of(entries, pinned):
    return [{key: entry.get(key) for key in pinned[0]} for entry in entries]


def rewrite(store, answers):
    """Gives a stored run these cases and answers in place of its own."""
    for table in ("cases", "outcomes", "findings", "circumstances", "behaviours"):
        query(store, f"DELETE FROM {table}")
    for row, (line, answer) in enumerate(answers):
        outcome = [row, line.split()[0], *(answer.get(key, "") for key in OUTCOME)]
        query(store, "INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *outcome)
        case = [row, line, row, *(answer.get(key, 0) for key in PLAN)]
        query(store, "INSERT INTO cases VALUES (?, ?, ?, '', ?, 0, 0, ?, ?, 0, 0)", *case)


class Signatures(Driving):
    def replayed(self, command, lines):
        printed = self.output(f"{command} --json {self.write_cases(lines)}", 1)
        return [json.loads(line)["signature"] for line in printed.splitlines()]

    def summary_of(self, command, lines, *codes):
        cases = self.write_cases(lines)
        self.output(f"rm -rf out; {command} --corpus {cases} --jobs 1 --out out", *codes)
        return self.document("out/summary.json")

    def diffed(self, pinned):
        for side in ("old", "new"):
            store = self.copy_fixture("shards/shard-0", side) / "run.db"
            rewrite(store, [(row["case"], pinned["answers"][row[side]]) for row in pinned["pairs"]])
        summary = json.loads(self.output('"$DNNFUZZ" diff old new --json', 1))
        return summary["comparisons"][0]["changes"]

    def test_faults(self):
        for command, due in pairs_in("signatures.txt").items():
            with self.subTest(command):
                if "onednn" in command and " avx2" not in Path("/proc/cpuinfo").read_text():
                    self.skipTest("the defect is in oneDNN's AVX2 kernel")
                self.assertEqual(self.replayed(command, due), list(due.values()))

    def test_the_parts_and_folders_of_findings_and_regressions(self):
        for pinned in pinned_json("findings.json"):
            with self.subTest(pinned["command"]):
                summary = self.summary_of(pinned["command"], pinned["cases"], 1)
                found = summary[pinned["under"]]
                self.assert_has_all(parts_of(found, pinned["due"]), pinned["due"])
                for entry in pinned["due"]:
                    self.assertTrue((self.folder / "out" / entry["folder"] / "case.txt").is_file())

    def test_changes(self):
        # No test double changes in all these ways, so the answers are put into two stores.
        pinned = pinned_json("changes.json")
        found = [(each["case"], each["kind"], each["signature"]) for each in self.diffed(pinned)]
        due = [(row["case"], row["kind"], row["signature"]) for row in pinned["pairs"]]
        self.assertCountEqual(found, due)
