"""cudnn-frontend builds each form too, and must be offered the same engines and workspace."""

import json
import math
import pathlib
import subprocess
import sys

import cudnn
from forms import forms

PROFILES = pathlib.Path(__file__).parents[2] / "cudnn/profiles"
FLOAT = cudnn.data_type.FLOAT


def describe(tensor, form, like, data_type=None):
    dims = form.dims(like)
    strides = [math.prod(dims[axis + 1 :]) for axis in range(4)]
    if form.fields.get("layout") == "bshd" and like in "qkvo":
        strides[1:3] = dims[3], dims[1] * dims[3]
    tensor.set_dim(dims).set_stride(strides)
    return tensor.set_data_type(data_type) if data_type else tensor


def new_tensor(graph, form, like, data_type=None):
    return describe(graph.tensor(dim=[1] * 4, stride=[1] * 4), form, like, data_type)


def shared_settings(graph, form):
    corner = "BOTTOM_RIGHT" if form.is_bottom_right else "TOP_LEFT"
    settings = {name: new_tensor(graph, form, name) for name in "qkv"} | {
        "attn_scale": 1 / math.sqrt(form.depth),
        "diagonal_alignment": getattr(cudnn.diagonal_alignment, corner),
        "diagonal_band_left_bound": form.number("window") or None,
        "diagonal_band_right_bound": 0 if form.number("causal") else None,
        "use_padding_mask": form.is_padded,
    }
    for name in ("seq_len_q", "seq_len_kv") if form.is_padded else ():
        settings[name] = new_tensor(graph, form, "count", cudnn.data_type.INT32)
    if form.number("bias"):
        settings["bias"] = new_tensor(graph, form, "bias")
    if form.number("sink"):
        settings["sink_token"] = new_tensor(graph, form, "sink", FLOAT)
    return settings


def add_forward(graph, form):
    settings = shared_settings(graph, form)
    for name in ("score_max", "score_sum_exp") if form.number("scores") else ():
        settings[name] = new_tensor(graph, form, "stats", FLOAT)
    is_saved = bool(form.number("saved", 1 - form.number("scores")))
    kind = getattr(cudnn.attention_implementation, form.fields.get("form", "composite").upper())
    o, stats = graph.sdpa(generate_stats=is_saved, implementation=kind, **settings)
    describe(o.set_output(True), form, "o")
    if is_saved:
        describe(stats.set_output(True), form, "stats", FLOAT)


def add_backward(graph, form):
    settings = shared_settings(graph, form)
    settings |= {name: new_tensor(graph, form, "o") for name in ("o", "dO")}
    if form.number("bias_grad"):
        settings["dBias"] = new_tensor(graph, form, "bias")
    if form.number("sink"):
        settings["dSink_token"] = new_tensor(graph, form, "sink", FLOAT)
    gradients = graph.sdpa_backward(
        stats=new_tensor(graph, form, "stats", FLOAT),
        use_deterministic_algorithm=bool(form.number("deterministic")),
        **settings,
    )
    for gradient, like in zip(gradients, "qkv"):
        describe(gradient.set_output(True), form, like)


def by_frontend(form, gpu):
    profile = (PROFILES / f"{gpu}.json").read_text()
    graph = cudnn._compiled_module.backend_graph(
        io_data_type=cudnn.data_type.HALF,
        intermediate_data_type=FLOAT,
        compute_data_type=FLOAT,
        sm_version=json.loads(profile)["deviceVer"] // 10,
        device_property=cudnn.create_device_properties(profile),
    )
    (add_forward if form.is_forward else add_backward)(graph, form)
    graph.validate()
    graph.build_operation_graph()
    graph.create_execution_plans([cudnn.heur_mode.A])
    offers = map(graph.get_engine_and_knobs_at_index, range(graph.get_execution_plan_count()))
    engines = {
        (str(index), frozenset(f"{knob.name.lower()}:{value}" for knob, value in knobs.items()))
        for index, knobs in offers
    }
    graph.build_plan_at_index(0)
    return engines, graph.get_workspace_size_plan_at_index(0)


def by_dnnfuzz(program, form, gpu):
    command = [program, "replay", "--json", "--gpu", gpu, form.line]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    engines = {
        (engine["engine"], frozenset(filter(None, engine["knobs"].split(","))))
        for engine in result["engines"]
        if engine["offered"]
    }
    return engines, result["workspace_bytes"]


def main(program, gpu):
    for form in forms():
        engines, workspace = by_dnnfuzz(program, form, gpu)
        their_engines, their_workspace = by_frontend(form, gpu)
        if gpu == "b200" and form.number("deterministic"):
            # The frontend puts an engine of its own choice first, which no heuristic offers.
            assert engines < their_engines, (form.name, engines, their_engines)
            continue
        assert engines and engines == their_engines, (form.name, engines, their_engines)
        # dnnfuzz rounds the engine's workspace, and each of its two buffers behind it, up to 256 bytes.
        slack = 0 if form.is_forward else 3 * 255
        assert 0 <= workspace - their_workspace <= slack, (form.name, workspace, their_workspace)
    print(f"{len(forms())} forms agree with cudnn-frontend {cudnn.__version__} on {gpu}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
