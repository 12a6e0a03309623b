"""Holds the oracles of attention against PyTorch on the CPU, in f64 and with autograd."""

import math
import subprocess
import sys

import torch
from forms import forms


def visible(form):
    """Which keys each query sees, cut from whole triangles."""
    mask = torch.zeros(form.n, 1, form.queries, form.keys, dtype=torch.bool)
    sizes = zip(form.lengths("query_lengths", form.queries), form.lengths("key_lengths", form.keys))
    for sample, (queries, keys) in enumerate(sizes):
        band = torch.ones(queries, keys, dtype=torch.bool)
        diagonal = keys - queries if form.is_bottom_right else 0
        if form.number("causal"):
            band = band.tril(diagonal)
        if form.number("window"):
            band = band.triu(diagonal - form.number("window") + 1)
        mask[sample, 0, :queries, :keys] = band
    return mask


def forward(form, given):
    k, v = (given[name].repeat_interleave(form.heads // given[name].shape[1], 1) for name in "kv")
    mask = visible(form)
    sees_keys = mask.any(-1, keepdim=True)
    scores = given["q"] @ k.transpose(2, 3) / math.sqrt(form.depth) + given.get("bias", 0)
    # A row that sees no key is left whole, so that it has no NaN to pass back.
    scores = scores.masked_fill(~mask & sees_keys, -math.inf)
    if "sink" in given:
        scores = torch.cat([scores, given["sink"].expand(form.dims("stats"))], -1)
    largest = scores.amax(-1, keepdim=True)
    results = {
        "o": scores.softmax(-1)[..., : form.keys] @ v,
        "stats": scores.logsumexp(-1, keepdim=True),
        "max": largest,
        "sum_exp": (scores - largest).exp().sum(-1, keepdim=True),
    }
    return {name: result * sees_keys for name, result in results.items()}


def ask(evaluator, form, given):
    lines = [" ".join([name, *map(repr, values.flatten().tolist())]) for name, values in given.items()]
    question = "\n".join([form.line, *lines, "", ""])
    answer = subprocess.run([evaluator], input=question, text=True, capture_output=True, check=True)
    rows = (line.split() for line in answer.stdout.splitlines() if line)
    return {name: torch.tensor([float(word) for word in words]) for name, *words in rows}


def check(evaluator, form):
    names = ["q", "k", "v", *(name for name in ("bias", "sink") if form.number(name))]
    given = {name: torch.randn(form.dims(name), requires_grad=True) for name in names}
    wanted = forward(form, given)
    if not form.is_forward:
        given["do"] = torch.randn(form.dims("o"))
        wanted["o"].backward(given["do"])
        wanted = {f"d{name}": given[name].grad for name in names}
    answer = ask(evaluator, form, given)
    for name, values in answer.items():
        torch.testing.assert_close(values, wanted[name].detach().flatten(), msg=f"{form.name}: {name}")
    return answer.keys()


def main(evaluator):
    torch.manual_seed(1)
    torch.set_default_dtype(torch.float64)
    outputs = {name for form in forms() for name in check(evaluator, form)}
    assert outputs == {"o", "stats", "max", "sum_exp", "dq", "dk", "dv", "dbias", "dsink"}, outputs
    print(f"{len(forms())} forms agree with PyTorch {torch.__version__}.")


if __name__ == "__main__":
    main(sys.argv[1])
