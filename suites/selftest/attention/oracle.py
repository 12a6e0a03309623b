"""Asks dnnfuzz's oracle, and reads block scales as cuBLAS's documentation lays them out."""

import subprocess

import torch


def ask(evaluator, form, given):
    lines = [" ".join([name, *map(repr, values.flatten().tolist())]) for name, values in given.items()]
    question = "\n".join([form.line, *lines, "", ""])
    answer = subprocess.run([evaluator], input=question, text=True, capture_output=True, check=True)
    rows = (line.split() for line in answer.stdout.splitlines() if line)
    return {name: torch.tensor([float(word) for word in words]) for name, *words in rows}


def row_scales(stored, dims):
    """One for each element, from tiles of 128 rows by 4 blocks of 32."""
    *matrices, rows, columns = dims
    bands, tiles = -(-rows // 128), -(-columns // 128)
    plain = stored.view(-1, bands, tiles, 32, 4, 4).permute(0, 1, 4, 3, 2, 5)
    return plain.reshape(*matrices, bands * 128, tiles * 4).repeat_interleave(32, -1)[..., :rows, :columns]


def column_scales(stored, dims):
    return row_scales(stored, (*dims[:-2], dims[-1], dims[-2])).transpose(-1, -2)


def factor_of(tables, name, dims):
    """What the stored numbers of a tensor are multiplied by to give its real ones."""
    if f"{name}_row_scales" in tables:
        return row_scales(tables[f"{name}_row_scales"], dims)
    if f"{name}_column_scales" in tables:
        return column_scales(tables[f"{name}_column_scales"], dims)
    return tables.get(f"descale_{name}", 1) / tables.get(f"scale_{name}", 1)


def expect_close(form, name, values, wanted):
    torch.testing.assert_close(values.flatten(), wanted.detach().flatten(), msg=f"{form.name}: {name}")
