"""What users stored with the release opens whole."""

import html
import json
import re
from xml.etree import ElementTree

from driving import FIXTURES, Driving, pinned_json, query

FAULT = "DNNFUZZ_STANDIN_FAULT=wrong_sum,legacy:1"
FAULTY_CASE = "conv.fwd api=legacy type=f32 c=2"


def lost(stored, read, path=""):
    """The places where `read` lacks or alters something of `stored`. It may have more keys."""
    if isinstance(stored, dict) and isinstance(read, dict):
        inner = [(value, read.get(key, "(gone)"), f"{path}.{key}") for key, value in stored.items()]
    elif isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        inner = [(*pair, f"{path}[{place}]") for place, pair in enumerate(zip(stored, read))]
    else:
        return [] if stored == read else [f"{path}: {stored!r} is now {read!r}"]
    return [place for each in inner for place in lost(*each)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page))


def signatures(entries):
    return sorted(entry["signature"] for entry in entries)


class Stored(Driving):
    def setUp(self):
        super().setUp()
        for fixture in FIXTURES.iterdir():
            self.copy_fixture(fixture.name)
        self.pinned = pinned_json("stored.json")

    def report(self, folder, form):
        return self.output(f'"$DNNFUZZ" report {folder} --format {form}')

    def test_a_json_report_has_all_that_was_stored(self):
        for folder, due in self.pinned["folders"].items():
            with self.subTest(folder):
                read = json.loads(self.report(folder, "json"))
                self.assertEqual(lost(self.document(f"{folder}/summary.json"), read), [])
                self.assertEqual(read["cases"], due["cases"])

    def test_pages_show_each_finding_with_its_case_and_repro(self):
        for folder, due in self.pinned["folders"].items():
            repros = sorted((self.folder / folder).glob("findings/*/repro.cpp"))
            texts = [due["library"], *due["shows"], *due["shows"].values()]
            texts += [path.read_text().strip() for path in repros]
            with self.subTest(folder):
                for page in (text_of(self.report(folder, "html")), self.report(folder, "markdown")):
                    self.assert_has_all(page, texts)
                    self.assertRegex(page, rf"\b{due['cases_on_page']} cases?\b")

    def test_junit_fails_what_it_failed(self):
        for folder, due in self.pinned["folders"].items():
            with self.subTest(folder):
                root = ElementTree.fromstring(self.report(folder, "junit"))
                failed = [case.get("name") for case in root.findall(".//testcase[failure]")]
                self.assertCountEqual(failed, due["junit_failures"])
                self.assertEqual(root.get("errors"), str(due["junit_errors"]))

    def test_reading_changes_nothing(self):
        before = {name: contents(self.folder / name) for name in ("run", "qualification", "shards")}
        self.report("run", "html")
        self.report("qualification", "html")
        self.output('"$DNNFUZZ" diff qualification/old qualification/new', 1)
        self.output('"$DNNFUZZ" merge shards/* --out whole', 1)
        for name, files in before.items():
            self.assertTrue(contents(self.folder / name) == files, name)

    def test_diff(self):
        for runs, due in self.pinned["diffs"].items():
            with self.subTest(runs):
                read = json.loads(self.output(f'"$DNNFUZZ" diff {runs} --json', due["exit"]))
                self.assertEqual(read["cases"], due["cases"])
                self.assertEqual(signatures(read["regressions"]), due["regressions"])

    def test_merge(self):
        self.output('"$DNNFUZZ" merge shards/* --out whole', 1)
        merged = self.document("whole/summary.json")
        self.assertEqual(lost(self.pinned["merged"], merged), [])
        for finding in merged["findings"]:
            self.assertTrue((self.folder / "whole" / finding["repro"]).is_file())
        rows = "SELECT id, line, verdict, signature FROM results"
        parts = [row for store in self.folder.glob("shards/*/run.db") for row in query(store, rows)]
        self.assertCountEqual(query(self.folder / "whole/run.db", rows), parts)

    def test_accept_adds_to_the_teams_list(self):
        team = (self.folder / "team.toml").read_text()
        for number, (folder, due) in enumerate(self.pinned["accepted"].items()):
            with self.subTest(folder):
                self.output(f'"$DNNFUZZ" accept {folder} all --known {number}.toml --reason filed')
                written = (self.folder / f"{number}.toml").read_text()
                self.assertEqual(sorted(set(re.findall(r'(?m)^signature = "(.*)"', written))), due)
        self.output('"$DNNFUZZ" accept run all --known team.toml --reason filed')
        longer = (self.folder / "team.toml").read_text()
        self.assertTrue(longer.startswith(team) and longer != team, longer)

    def test_a_further_night_keeps_the_history(self):
        before = self.document("nightly/nights.json")
        self.add_night(self.folder / "nightly", "--steer")
        after = self.document("nightly/nights.json")
        tonight = after["nights"].pop()
        self.assertEqual(lost(before, after), [])
        self.assertEqual(tonight["verdict"], "passed")
        self.assertIn(("diff", "passed"), [(s["name"], s["state"]) for s in tonight["steps"]])
        replayed = (self.folder / "nightly/latest/replay.txt").read_text().splitlines()
        self.assert_has_all(
            replayed, [line for each in before["findings"] for line in each["cases"]]
        )
        page = text_of((self.folder / "nightly/report.html").read_text())
        self.assert_has_all(page, signatures(before["findings"]))
        for night in before["nights"]:
            self.assertTrue(
                (self.folder / "nightly/nights" / night["name"] / "junit.xml").is_file()
            )

    def test_known_tries_each_entry_of_the_teams_list(self):
        for command, due in self.pinned["known"].items():
            with self.subTest(command):
                printed = self.output(f"{command} --known team.toml", due["exit"])
                states = [" ".join(line.split(":")[0].split()) for line in printed.splitlines()]
                self.assertEqual(states, due["states"])

    def test_the_teams_list_waives_its_finding(self):
        cases = self.write_cases([FAULTY_CASE])
        run = f'{FAULT} "$DNNFUZZ" run --cudnn "$STANDIN" --corpus {cases} --jobs 1'
        self.output(f"{run} --out new", 1)
        self.output(f"{run} --known team.toml --out waived")
        findings = self.document("waived/summary.json")["findings"]
        self.assertEqual([each["known_id"] for each in findings], self.pinned["waived_by"])

    def test_the_teams_list_waives_its_regressions(self):
        self.output('"$DNNFUZZ" diff qualification/old qualification/new --known team.toml')

    def test_a_corpus_reads_whole(self):
        lines = (self.folder / "nightly/corpus.txt").read_text().splitlines()
        cases = [line.split("#")[0].strip() for line in lines if not line.startswith("#")]
        self.assertTrue(cases)
        printed = self.output('"$DNNFUZZ" generate --corpus nightly/corpus.txt')
        self.assertEqual(printed.splitlines(), cases)

    def test_a_profile_is_planned_for(self):
        profile = "shards/shard-0/profile.json"
        cases = self.write_cases(["conv.fwd"])
        self.output(f'"$DNNFUZZ" run --gpu {profile} --tier plan --corpus {cases} --out planned')
        used = json.loads(self.document("planned/summary.json")["environment"]["profile"])
        self.assertEqual(lost(self.document(profile), used), [])
