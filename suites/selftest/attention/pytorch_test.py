"""Holds the oracles of attention and of products against PyTorch on the CPU, in f64 and with autograd."""

import math
import sys

import torch
from forms import attention_forms, product_forms
from oracle import ask, expect_close, factor_of
from pytorch_products import check_product

LIKE = {"do": "o", "dq": "q", "dk": "k", "dv": "v", "dbias": "bias", "dsink": "sink", "max": "stats", "sum_exp": "stats"}


def padded(form, tables, name, stored):
    """Finds the rows of a tensor by the very offsets and page tables that cuDNN is given."""
    like = LIKE.get(name, name)
    stored = stored.view(form.stored_dims(like))
    n, heads, length, width = form.dims(like)
    if form.is_paged(like):
        pages = stored[tables[f"{like}_pages"].long().view(n, -1)]
        return pages.transpose(1, 2).reshape(n, heads, -1, width)[:, :, :length]
    if not form.is_ragged(like):
        return stored
    offsets = tables.get(f"{name}_offsets", tables.get(f"{like}_offsets"))
    spans = zip((offsets.long() // (heads * width)).tolist(), form.lengths(like))
    samples = [torch.nn.functional.pad(stored[0, :, at : at + own], (0, 0, 0, length - own)) for at, own in spans]
    return torch.stack(samples)


def visible(form):
    """Which keys each query sees, cut from whole triangles."""
    mask = torch.zeros(form.n, 1, form.queries, form.keys, dtype=torch.bool)
    for sample, (queries, keys) in enumerate(zip(form.lengths("q"), form.lengths("k"))):
        band = torch.ones(queries, keys, dtype=torch.bool)
        diagonal = keys - queries if form.is_bottom_right else 0
        if form.number("causal"):
            band = band.tril(diagonal)
        if form.number("window"):
            band = band.triu(diagonal - form.number("window") + 1)
        mask[sample, 0, :queries, :keys] = band
    return mask


def forward(form, given, kept):
    k, v = (given[name].repeat_interleave(form.heads // given[name].shape[1], 1) for name in "kv")
    mask = visible(form)
    sees_keys = mask.any(-1, keepdim=True)
    products = given["q"] @ k.transpose(2, 3)
    products.retain_grad()
    scores = products / math.sqrt(form.depth) + given.get("bias", 0)
    # A row that sees no key is left whole, so that it has no NaN to pass back.
    scores = scores.masked_fill(~mask & sees_keys, -math.inf)
    if "sink" in given:
        scores = torch.cat([scores, given["sink"].expand(form.dims("stats"))], -1)
    largest = scores.amax(-1, keepdim=True)
    weights = scores.softmax(-1)[..., : form.keys]
    results = {
        "o": weights * kept / (1 - form.dropout) @ v,
        "stats": scores.logsumexp(-1, keepdim=True),
        "max": largest,
        "sum_exp": (scores - largest).exp().sum(-1, keepdim=True),
        "s": weights,
    }
    return {name: result * sees_keys for name, result in results.items()}, products


def with_twins(form, tables, stored):
    """MXFP8's further copies hold the same real numbers under other scales."""
    twins = {}
    for twin in {"q_t", "k_t", "do_t", "do_16"} & tables.keys():
        name = twin.split("_")[0]
        dims = stored[name].shape
        twins[twin] = stored[name] * factor_of(tables, name, dims) / factor_of(tables, twin, dims)
    return stored | twins


def expect_maxima(form, answer, wanted, products):
    for name in {"o", "dq", "dk", "dv"} & {name[5:] for name in answer if name.startswith("amax_")}:
        expect_close(form, f"amax_{name}", answer[f"amax_{name}"], wanted[name].abs().max())
    # The oracle accepts a range for these two, and gives its middle.
    if "amax_s" in answer:
        expect_close(form, "amax_s", answer["amax_s"], (wanted["s"].max() + 1) / 2)
    if "amax_dp" in answer:
        scaled = products.grad.abs().max()
        expect_close(form, "amax_dp", answer["amax_dp"], scaled * (1 + math.sqrt(form.depth)) / 2)


def check_attention(evaluator, form):
    names = ["q", "k", "v", *(name for name in ("bias", "sink") if form.number(name))]
    incoming = [] if form.is_forward else ["do"]
    stored = {name: torch.randn(form.stored_dims(LIKE.get(name, name))) for name in names + incoming}
    tables = ask(evaluator, form, stored)

    def real(name, values):
        rows = padded(form, tables, name, values)
        return rows * factor_of(tables, name, rows.shape)

    given = {name: real(name, stored[name]).clone().requires_grad_() for name in names}
    wanted, products = forward(form, given, tables["mask"].view(form.dims("mask")) if form.dropout else 1)
    if incoming:
        wanted["o"].backward(real("do", stored["do"]))
        wanted = {f"d{name}": given[name].grad for name in names}
    answer = ask(evaluator, form, with_twins(form, tables, stored))
    for name in answer.keys() & wanted.keys():
        expect_close(form, name, real(name, answer[name]), wanted[name])
    expect_maxima(form, answer, wanted, products)
    return answer.keys() & wanted.keys() | {name for name in answer if name.startswith("amax_")}


def main(evaluator):
    torch.manual_seed(1)
    torch.set_default_dtype(torch.float64)
    outputs = {name for form in attention_forms() for name in check_attention(evaluator, form)}
    maxima = {f"amax_{name}" for name in ("o", "s", "dp", "dq", "dk", "dv")}
    assert outputs == {"o", "stats", "max", "sum_exp", "dq", "dk", "dv", "dbias", "dsink"} | maxima, outputs
    for form in product_forms():
        check_product(evaluator, form)
    print(f"{len(attention_forms() + product_forms())} forms agree with PyTorch {torch.__version__}.")


if __name__ == "__main__":
    main(sys.argv[1])
