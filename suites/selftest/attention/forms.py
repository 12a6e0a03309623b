"""The attention cases of the `ops` suite, as the checks from outside read them."""

import pathlib

OPS = pathlib.Path(__file__).parents[2] / "corpus/conformance/ops.txt"


class Form:
    def __init__(self, line):
        self.line, self.name = line.split("#")[0].strip(), line.split("#")[1].split()[0]
        op, *settings = self.line.split()
        self.is_forward = op == "attention.fwd"
        self.fields = dict(setting.split("=") for setting in settings)
        self.n, self.heads = self.number("n", 1), self.number("heads", 1)
        self.queries, self.keys = self.number("queries", 1), self.number("keys", 1)
        self.depth = self.number("depth", 8)
        self.is_padded = "query_lengths" in self.fields or "key_lengths" in self.fields
        self.is_bottom_right = self.fields.get("diagonal") == "bottom_right"

    def number(self, name, default=0):
        return int(self.fields.get(name, default))

    def lengths(self, name, full):
        given = [int(length) for length in self.fields.get(name, str(full)).split("x")]
        return [given[sample % len(given)] for sample in range(self.n)]

    def dims(self, tensor):
        kv_heads = self.number("kv_heads", self.heads)
        value_depth = self.number("value_depth", self.depth)
        scores = (self.n, self.heads, self.queries, self.keys)
        shape = self.fields.get("bias_shape", "bhss")
        return {
            "q": (*scores[:3], self.depth),
            "k": (self.n, kv_heads, self.keys, self.depth),
            "v": (self.n, kv_heads, self.keys, value_depth),
            "o": (*scores[:3], value_depth),
            "stats": (*scores[:3], 1),
            "bias": tuple(1 if letter == "1" else size for letter, size in zip(shape, scores)),
            "sink": (1, self.heads, 1, 1),
            "count": (self.n, 1, 1, 1),
        }[tensor]


def forms():
    lines = OPS.read_text().splitlines()
    return [Form(line) for line in lines if line.startswith("attention.")]
