"""Holds the forward oracles against ONNX's operator test cases.

Each translator turns one ONNX node into cases: a line, its inputs, and the outputs that are due.
It yields nothing for a node that cuDNN has no way to say.
"""

import collections
import math
import pathlib
import subprocess
import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper

UNARY = ["Abs", "Neg", "Ceil", "Floor", "Exp", "Log", "Sqrt", "Reciprocal", "Sin", "Cos", "Erf"]
UNARY += ["Softplus", "Identity", "Relu", "Tanh", "Sigmoid", "Gelu", "Elu", "Swish"]
REDUCTIONS = {"Sum": "add", "Prod": "mul", "Min": "min", "Max": "max", "Mean": "avg"}
REDUCTIONS |= {"L1": "norm1", "L2": "norm2"}
FORWARD_OPS = {
    *("conv.fwd", "conv.dgrad", "conv.fused", "pool.fwd", "batchnorm.infer", "batchnorm.train"),
    *("softmax.fwd", "activation.fwd", "lrn.fwd", "add", "binary", "transform", "pointwise"),
    *("reduce", "matmul", "layernorm.fwd", "rmsnorm.fwd", "attention.fwd"),
}


def axes(numbers):
    return "x".join(str(int(number)) for number in numbers)


def image(x):
    return f"n={x.shape[0]} c={x.shape[1]} in={axes(x.shape[2:])}"


def window_fields(settings, sizes, window, out):
    rank = len(sizes)
    stride = settings.get("strides", [1] * rank)
    pads = settings.get("pads", [0] * 2 * rank)
    if settings.get("auto_pad", b"").startswith(b"SAME"):
        total = [max(0, (o - 1) * s + w - i) for o, s, w, i in zip(out, stride, window, sizes)]
        less, more = [t // 2 for t in total], [t - t // 2 for t in total]
        pads = less + more if settings["auto_pad"] == b"SAME_UPPER" else more + less
    return f"stride={axes(stride)} pad={axes(pads[:rank])} pad_end={axes(pads[rank:])}"


def convolution(kind, settings, inputs, outputs):
    x, w = (array.astype(float) for array in inputs[:2])
    y, op, names = outputs[0], "conv.fwd", {"x": x, "w": w}
    if kind == "ConvInteger":
        x -= inputs[2]
        w -= inputs[3].reshape(-1, 1, 1, 1) if len(inputs) > 3 else 0
    if kind == "ConvTranspose":
        if {"output_shape", "auto_pad"} & settings.keys() or w.shape[0] != x.shape[1]:
            return
        x, y, op, names = y, x, "conv.dgrad", {"y": x, "w": w}
    dilation = settings.get("dilations", [1] * (x.ndim - 2))
    fields = (
        f"{image(x)} k={y.shape[1]} groups={settings.get('group', 1)} filter={axes(w.shape[2:])} "
        f"dilation={axes(dilation)} {window_fields(settings, x.shape[2:], w.shape[2:], y.shape[2:])}"
    )
    yield f"{op} {fields}", names, {"y" if op == "conv.fwd" else "x": outputs[0]}
    if kind == "Conv":
        bias = np.full(y.shape[1], -float(np.median(y)))
        yield f"conv.fused {fields}", names | {"bias": bias}, {"y": np.maximum(y + bias[0], 0)}


def pooling(kind, settings, inputs, outputs):
    x, y = inputs[0], outputs[0]
    mode = "avg_with_pad" if settings.get("count_include_pad") else "avg"
    if max(settings.get("dilations", [1])) > 1:
        return
    if mode == "avg_with_pad" and settings.get("ceil_mode"):
        return
    window = settings.get("kernel_shape", x.shape[2:])
    fields = f"window={axes(window)} {window_fields(settings, x.shape[2:], window, y.shape[2:])}"
    mode = "max" if "Max" in kind else mode
    yield f"pool.fwd {image(x)} {fields} out={axes(y.shape[2:])} mode={mode}", {"x": x}, {"y": y}


def batch_norm(_, settings, inputs, outputs):
    x, scale, bias, mean, variance = inputs
    fields = f"api=legacy {image(x)} epsilon={settings.get('epsilon', 1e-5)}"
    given = {"x": x, "scale": scale, "bias": bias}
    if not settings.get("training_mode"):
        given |= {"mean": mean, "variance": variance}
        yield f"batchnorm.infer {fields}", given, {"y": outputs[0]}
        return
    # ONNX keeps the share `momentum` of the old statistics, and its running variance is biased.
    kept, samples = settings.get("momentum", 0.9), x.size / x.shape[1]
    unbiased = kept * variance + (outputs[2] - kept * variance) * samples / (samples - 1)
    yield (
        f"batchnorm.train {fields} running=1 momentum={1 - kept}",
        given | {"running_mean": mean, "running_variance": variance},
        {"y": outputs[0], "running_mean": outputs[1], "running_variance": unbiased},
    )


def softmax(kind, settings, inputs, outputs):
    shape = inputs[0].shape
    axis = settings.get("axis", -1) % len(shape)
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    algorithm = "log" if kind == "LogSoftmax" else "accurate"
    lanes = [f"c={shape[axis]} in={inner}"]
    lanes += [f"in={shape[axis]} mode=instance"] if inner == 1 else []
    for lane in lanes:
        line = f"softmax.fwd n={outer} {lane} algorithm={algorithm}"
        yield line, {"x": inputs[0]}, {"y": outputs[0]}


def lrn(_, settings, inputs, outputs):
    fields = (
        f"window={settings['size']} gain={settings.get('alpha', 1e-4)} "
        f"power={settings.get('beta', 0.75)} offset={settings.get('bias', 1)}"
    )
    yield f"lrn.fwd {image(inputs[0])} {fields}", {"x": inputs[0]}, {"y": outputs[0]}


def unary(kind, settings, inputs, outputs):
    mode, coefficient = kind.lower(), settings.get("alpha", 1)
    given, due, size = {"x": inputs[0]}, {"y": outputs[0]}, inputs[0].size
    if settings.get("approximate") == b"tanh":
        mode = "gelu_tanh"
    if coefficient == 1:
        yield f"pointwise dims={size} mode={mode}", given, due
    if mode in ("relu", "tanh", "sigmoid", "elu", "swish"):
        yield f"activation.fwd c={size} mode={mode} coef={coefficient}", given, due
    if mode == "identity":
        yield f"transform dims={size}", given, due


def binary(kind, _, inputs, outputs):
    if len(inputs) != 2 or inputs[0].shape != outputs[0].shape or inputs[0].dtype.kind != "f":
        return
    (x, b), mode, due = inputs, kind.lower(), {"y": outputs[0]}
    narrow = axes((1,) * (x.ndim - b.ndim) + b.shape)
    for op in ["pointwise"] + (["binary"] if mode not in ("sub", "div") else []):
        yield f"{op} dims={axes(x.shape)} b.dims={narrow} mode={mode}", {"x": x, "b": b}, due
    if mode == "add":
        yield f"add dims={axes(x.shape)} x.dims={narrow} beta=1", {"x": b, "y": x}, due


def reduction(kind, settings, inputs, outputs):
    x = inputs[0]
    chosen = [settings.get("axis", 0)] if kind.startswith("Arg") else list(np.ravel(inputs[1:]))
    if settings.get("select_last_index") or settings.get("noop_with_empty_axes"):
        return
    chosen = [axis % x.ndim for axis in chosen or range(x.ndim)]
    kept = axes(1 if axis in chosen else size for axis, size in enumerate(x.shape))
    line = f"reduce api=legacy dims={axes(x.shape)} y.dims={kept}"
    if kind.startswith("Arg"):
        yield f"{line} mode={kind[3:].lower()} indices=1", {"x": x}, {"index": outputs[0]}
    else:
        yield f"{line} mode={REDUCTIONS[kind[6:]]}", {"x": x}, {"y": outputs[0]}


def matmul(_, __, inputs, outputs):
    a, b = inputs
    if a.ndim < 2 or b.ndim < 2 or a.shape[:-2] != b.shape[:-2]:
        return
    sizes = f"rows={a.shape[-2]} inner={a.shape[-1]} columns={b.shape[-1]}"
    yield f"matmul n={math.prod(a.shape[:-2])} {sizes}", {"a": a, "b": b}, {"y": outputs[0]}


def layer_norm(kind, settings, inputs, outputs):
    x = inputs[0]
    width = math.prod(x.shape[settings.get("axis", -1) :])
    op = "layernorm" if kind == "LayerNormalization" else "rmsnorm"
    yield (
        f"{op}.fwd n={x.size // width} c={width} epsilon={settings.get('epsilon', 1e-5)}",
        dict(zip(("x", "scale", "bias"), inputs)),
        dict(zip(("y", "mean", "inverse"), outputs)),
    )


def attention(_, settings, inputs, outputs):
    if len(inputs) != 3 or inputs[0].ndim != 4 or settings.keys() - {"is_causal", "scale"}:
        return
    q, k, v = inputs
    line = (
        f"attention.fwd n={q.shape[0]} heads={q.shape[1]} kv_heads={k.shape[1]} "
        f"queries={q.shape[2]} keys={k.shape[2]} depth={q.shape[3]} value_depth={v.shape[3]} "
        f"causal={settings.get('is_causal', 0)} scale={settings.get('scale', q.shape[3] ** -0.5)}"
    )
    yield line, {"q": q, "k": k, "v": v}, {"o": outputs[0]}


TRANSLATORS = {
    **dict.fromkeys(["Conv", "ConvInteger", "ConvTranspose"], convolution),
    **dict.fromkeys(["MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"], pooling),
    **dict.fromkeys(["Softmax", "LogSoftmax"], softmax),
    **dict.fromkeys(UNARY, unary),
    **dict.fromkeys(["Add", "Sub", "Mul", "Div", "Min", "Max"], binary),
    **dict.fromkeys(["ArgMin", "ArgMax", *("Reduce" + name for name in REDUCTIONS)], reduction),
    **dict.fromkeys(["LayerNormalization", "RMSNormalization"], layer_norm),
    "BatchNormalization": batch_norm,
    "LRN": lrn,
    "MatMul": matmul,
    "Attention": attention,
}


def read_arrays(folder, role):
    paths = sorted(folder.glob(f"test_data_set_0/{role}_*.pb"))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def translated_cases():
    for folder in sorted((pathlib.Path(onnx.__file__).parent / "backend/test/data/node").iterdir()):
        graph = onnx.load(folder / "model.onnx").graph
        node = graph.node[0]
        if len(graph.node) > 1 or node.op_type not in TRANSLATORS:
            continue
        if not all(each.type.HasField("tensor_type") for each in graph.input):
            continue
        inputs, outputs = read_arrays(folder, "input"), read_arrays(folder, "output")
        # Half-precision cases hold their reference's own rounding errors.
        if inputs[0].size == 0 or inputs[0].dtype == np.float16:
            continue
        settings = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        for case in TRANSLATORS[node.op_type](node.op_type, settings, inputs, outputs):
            yield folder.name, *case


def ask(oracle, line, inputs):
    rows = [" ".join([name, *map(repr, map(float, np.ravel(a)))]) for name, a in inputs.items()]
    print(line, *rows, "", sep="\n", file=oracle.stdin, flush=True)
    answer = {}
    while words := oracle.stdout.readline().split():
        answer[words[0]] = np.array(words[1:], dtype=float)
    return answer


def main():
    counts, failures = collections.Counter(), []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.argv[1]], **pipes) as oracle:
        for name, line, inputs, due in translated_cases():
            counts[line.split()[0]] += 1
            answer = ask(oracle, line, inputs)
            for output, values in due.items():
                got, values = answer[output], np.ravel(values).astype(float)
                # ONNX's results are computed in f32.
                if got.shape != values.shape or not np.allclose(got, values, rtol=1e-4, atol=1e-5):
                    failures.append(f"{name}: {line}: {output} is {got[:4]}, not {values[:4]}")
    failures += [f"no ONNX case reached {op}" for op in FORWARD_OPS - counts.keys()]
    print(f"{counts.total()} cases:", dict(counts), *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
