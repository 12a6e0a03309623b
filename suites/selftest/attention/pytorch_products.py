"""Matrix products in PyTorch: scaled, in blocks, and grouped by the tables that cuDNN is given."""

import torch
from oracle import ask, expect_close, factor_of


def operand_dims(form):
    rows, inner, columns = (form.number(name, 1) for name in ("rows", "inner", "columns"))
    if form.op == "matmul":
        count = {name: 1 if form.fields.get("broadcast") == name else form.n for name in "ab"}
        return {"a": (count["a"], rows, inner), "b": (count["b"], inner, columns)}
    tokens = rows if form.fields.get("mode") == "gather" else rows * form.number("top_k", 1)
    return {"a": (1, tokens, inner), "b": (form.number("experts", 1), inner, columns)}


def grouped(form, tables, tokens, weights):
    mode = form.fields.get("mode")
    routed = tokens[tables["tokens"].long()] if mode == "gather" else tokens
    groups = routed.tensor_split(tables["first_rows"].long()[1:])
    results = torch.cat([group @ weight for group, weight in zip(groups, weights, strict=True)])
    if mode != "scatter":
        return results
    slots = (tables["tokens"] * form.number("top_k", 1) + tables["choices"]).long()
    return torch.full_like(results, torch.nan).index_copy(0, slots, results)


def check_product(evaluator, form):
    stored = {name: torch.randn(dims) for name, dims in operand_dims(form).items()}
    answer = ask(evaluator, form, stored)
    a, b = (values * factor_of(answer, name, values.shape) for name, values in stored.items())
    wanted = a @ b if form.op == "matmul" else grouped(form, answer, a[0], b)
    expect_close(form, "y", answer["y"] * factor_of(answer, "y", wanted.shape), wanted)
    if form.number("amax"):
        expect_close(form, "amax_y", answer["amax_y"], wanted.abs().max())
