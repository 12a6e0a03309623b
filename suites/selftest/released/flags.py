"""Commands, flags, exit codes and case lines."""

import re

from driving import Driving, pinned_lines, pinned_sections


def program_of(command):
    return '"$CONFORMANCE"' if command == "dnnfuzz-conformance" else f'"$DNNFUZZ" {command}'


class Flags(Driving):
    def test_every_command_lists_its_flags(self):
        for command, flags in pinned_sections("flags.txt").items():
            with self.subTest(command):
                text = self.output(f"{program_of(command)} --help")
                # Only at the start of a line, since one flag's help may name another.
                listed = re.findall(r"^ {1,8}(?:-\w, *)?(--[\w-]+)", text, re.MULTILINE)
                self.assert_has_all(listed, [flag.split()[0] for flag in flags])

    def test_a_flag_takes_a_value_or_none(self):
        for command, flags in pinned_sections("flags.txt").items():
            for flag in flags:
                name, *value = flag.split()
                with self.subTest(f"{command} {flag}"):
                    # Nothing runs after --help, and only a missing value is refused before it.
                    self.output(f"{program_of(command)} --help {name}", 2 if value else 0)

    def test_exit_codes(self):
        for name in ("run", "shards", "qualification"):
            self.copy_fixture(name, f"stored-{name}")
        for line in pinned_lines("exits.txt"):
            code, script = line.split(maxsplit=1)
            with self.subTest(script):
                self.output(script, int(code))

    def test_case_lines_print_back_unchanged(self):
        lines = pinned_lines("cases.txt")
        printed = self.output(f'"$DNNFUZZ" generate --corpus {self.write_cases(lines)}')
        self.assertEqual(len(printed.splitlines()), len(lines))
        self.assertEqual(
            [pair for pair in zip(lines, printed.splitlines()) if pair[0] != pair[1]], []
        )

    def test_defaults_and_other_spellings_keep_their_meaning(self):
        typed, canonical = zip(*(line.split(" => ") for line in pinned_lines("spellings.txt")))
        printed = self.output(f'"$DNNFUZZ" generate --corpus {self.write_cases(typed)}')
        self.assertEqual(printed.splitlines(), list(canonical))
