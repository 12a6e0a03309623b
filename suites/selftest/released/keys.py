"""JSON keys with their types, the columns of run.db, and the names of files."""

import json

from driving import Driving, pinned_sections, query

CASE = "conv.fwd c=8 k=8 heuristic=a"
TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


def keys_of(value, path=""):
    """Each key's path with its type, such as `.findings[].count integer`."""
    keys = {f"{path or '.'} {TYPES[type(value)]}"}
    if type(value) is int:
        keys.add(f"{path} number")
    if isinstance(value, dict):
        for key, inner in value.items():
            keys |= keys_of(inner, f"{path}.{key}")
    if isinstance(value, list):
        for inner in value:
            keys |= keys_of(inner, f"{path}[]")
    return keys


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def columns_in(store):
    rows = query(
        store,
        "SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c"
        " WHERE t.type IN ('table', 'view')",
    )
    return {f"{table}.{column} {kind}" for table, column, kind in rows}


class Keys(Driving):
    def check(self, section, found):
        with self.subTest(section):
            self.assert_has_all(found, pinned_sections("keys.txt")[section])

    def check_file(self, section, name):
        self.check(section, keys_of(self.document(name)))

    def check_printed(self, section, script, *codes):
        self.check(section, keys_of(json.loads(self.output(script, *codes))))

    def first_engine(self):
        """Errata are written only for an engine that a framework would take."""
        result = json.loads(self.output(f'"$DNNFUZZ" replay --cudnn "$STANDIN" --json "{CASE}"'))
        return result["first_engine"].split(",")[0]

    def test_run(self):
        self.write_cases([CASE, "conv.fwd stride=0", "conv.fwd api=legacy pad_end=1"])
        (self.folder / "stale.toml").write_text(
            '[[issue]]\nsignature = "crash conv.fwd *"\nexample = "conv.fwd"\nreason = "Gone."\n'
        )
        self.output(
            f'DNNFUZZ_STANDIN_FAULT=wrong_sum,{self.first_engine()} "$DNNFUZZ" run --jobs 1'
            ' --cudnn "$STANDIN" --corpus cases.txt --known stale.toml --out run',
            1,
        )
        self.check_file("run: summary.json", "run/summary.json")
        self.check_file("errata.json", "run/errata.json")
        self.check_file("profile.json", "run/profile.json")
        self.check("run: files", files_in(self.folder / "run"))
        self.check("run.db", columns_in(self.folder / "run/run.db"))
        self.check_printed("run: summary.json", '"$DNNFUZZ" report run --format json')

    def test_qualify_and_diff(self):
        self.write_cases([CASE, "conv.fwd c=1 k=2 heuristic=a"])
        # No slowdown can pass such a threshold, so the clock decides nothing.
        self.check_printed(
            "qualify: summary.json",
            f'DNNFUZZ_REGRESSION=fault=wrong_sum,{self.first_engine()} "$DNNFUZZ" qualify --json'
            ' --old "$STANDIN" --new "$REGRESSED" --corpus cases.txt --jobs 1 --timed-cases 1'
            " --plan-floor 1h --run-floor 1h --out both",
            1,
        )
        self.check_file("qualify: summary.json", "both/summary.json")
        unconfirmed = self.document("both/new/summary.json")["unconfirmed"]
        self.check("run: summary.json, unconfirmed", keys_of(unconfirmed))
        self.check("qualify: files", files_in(self.folder / "both"))
        self.check_printed("diff --json", '"$DNNFUZZ" diff both/old both/new --json', 1)

    def test_qualify_on_several_profiles(self):
        self.output(
            '"$DNNFUZZ" qualify --old "$STANDIN" --new "$STANDIN" --gpu a100,h100 --jobs 1'
            f" --timed-cases 0 --corpus {self.write_cases([CASE])} --out both"
        )
        self.check("qualify on two profiles: files", files_in(self.folder / "both"))

    def test_replay(self):
        self.check_printed("replay --json", f'"$DNNFUZZ" replay --cudnn "$STANDIN" --json "{CASE}"')

    def test_bisect(self):
        # Builds of one version stay in the order given.
        bisect = f'DNNFUZZ_REGRESSION=fault=wrong_sum "$DNNFUZZ" bisect --json "{CASE}"'
        self.check_printed("bisect --json", bisect + ' --cudnn "$STANDIN" --cudnn "$REGRESSED"', 1)
        self.check_printed(
            "bisect --json, a fix", bisect + ' --cudnn "$REGRESSED" --cudnn "$STANDIN"'
        )

    def test_doctor(self):
        self.check_printed("doctor --json", '"$DNNFUZZ" doctor --json --gpu h100')

    def test_bench(self):
        self.check_printed(
            "bench --json",
            '"$DNNFUZZ" bench --cudnn "$STANDIN" --json --out timed "conv.fwd api=legacy"',
        )
        self.check_file("bench --json", "timed/bench.json")
        self.check("bench: files", files_in(self.folder / "timed"))

    def test_nightly(self):
        # An earlier night that passed is what gives tonight a diff.
        box = self.copy_fixture("nightly")
        self.add_night(box, "--steer")
        self.check("nightly: files", {path.name for path in box.iterdir()})
        self.assertRegex(str((box / "latest").readlink()), r"^nights/\d{8}-\d{6}$")
        self.check("night: files", files_in((box / "latest").resolve()))
        # Tonight's entry alone, since the stored ones have every key in any case.
        record = self.document("nightly/nights.json")
        self.check("nights.json", keys_of(record | {"nights": record["nights"][-1:]}))
