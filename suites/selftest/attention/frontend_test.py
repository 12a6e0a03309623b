"""cudnn-frontend builds each form too, and must be offered the same engines and workspace."""

import json
import pathlib
import subprocess
import sys

import cudnn
from forms import attention_forms
from frontend_graphs import TYPES, Builder

PROFILES = pathlib.Path(__file__).parents[2] / "cudnn/profiles"
DECLINED = (set(), 0)


def new_graph(form, gpu):
    profile = (PROFILES / f"{gpu}.json").read_text()
    return cudnn._compiled_module.backend_graph(
        io_data_type=TYPES[form.fields["type"]],
        intermediate_data_type=TYPES["f32"],
        compute_data_type=TYPES["f32"],
        sm_version=json.loads(profile)["deviceVer"] // 10,
        device_property=cudnn.create_device_properties(profile),
    )


def by_frontend(form, gpu):
    graph = new_graph(form, gpu)
    builder = Builder(graph, form)
    (builder.forward if form.is_forward else builder.backward)()
    try:
        graph.validate()
        graph.build_operation_graph()
        graph.create_execution_plans([cudnn.heur_mode.A])
    except cudnn.cudnnGraphNotSupportedError:
        return DECLINED
    offers = map(graph.get_engine_and_knobs_at_index, range(graph.get_execution_plan_count()))
    engines = {
        (str(index), frozenset(f"{knob.name.lower()}:{value}" for knob, value in knobs.items()))
        for index, knobs in offers
    }
    graph.build_plan_at_index(0)
    return engines, graph.get_workspace_size_plan_at_index(0)


def offer_in(result):
    engines = {
        (engine["engine"], frozenset(filter(None, engine["knobs"].split(","))))
        for engine in result["engines"]
        if engine["offered"]
    }
    return (engines, result["workspace_bytes"]) if engines else DECLINED


def by_dnnfuzz(program, library, forms, gpu):
    command = [program, "replay", "--json", "--cudnn", library, "--gpu", gpu, "-"]
    answer = subprocess.run(command, input="\n".join(form.line for form in forms), text=True, capture_output=True)
    return [offer_in(json.loads(line)) for line in answer.stdout.splitlines()]


def is_for_first_pair(form):
    """Whether cuDNN 9.19 has it for an H100."""
    return not form.name.startswith("v9_") or form.name.startswith("v9_19.h100")


def main(program, library, gpu, which):
    # The frontend has no unified gradient.
    forms = [form for form in attention_forms() if form.is_forward or "form" not in form.fields]
    if which == "own":
        forms = [form for form in forms if is_for_first_pair(form) == (gpu == "h100")]
    planned = 0
    for form, (engines, workspace) in zip(forms, by_dnnfuzz(program, library, forms, gpu), strict=True):
        their_engines, their_workspace = by_frontend(form, gpu)
        assert engines == their_engines, (form.name, engines, their_engines)
        # dnnfuzz rounds the engine's workspace, and each of its buffers behind it, up to 256 bytes.
        slack = 0 if form.is_forward else 3 * 255
        assert 0 <= workspace - their_workspace <= slack, (form.name, workspace, their_workspace)
        planned += bool(engines)
    assert planned > len(forms) / 2, planned
    versions = f"cudnn-frontend {cudnn.__version__} and cuDNN {cudnn.backend_version()}"
    print(f"{len(forms)} forms agree on {gpu}, with {versions}. {planned} of them have an engine.")


if __name__ == "__main__":
    main(*sys.argv[1:])
