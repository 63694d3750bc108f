"""torch modules into ONNX graphs, and their weights into int8."""

import logging
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from shared.bundle import Array

_WEIGHT_RANGE = 63
"""Seven bits: with eight, the multiply-add of a CPU without VNNI overflows."""


def to_onnx(module: nn.Module, example: Mapping[str, Tensor], dynamic_axes: int) -> onnx.ModelProto:
    """Export `forward`, whose arguments `example` names. The first axes of every input may have any size."""
    axes = dict.fromkeys(range(dynamic_axes), torch.export.Dim.DYNAMIC)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # About torch's own internals.
        program = torch.onnx.export(
            module.cpu().eval(), kwargs=dict(example), dynamic_shapes=dict.fromkeys(example, axes), verbose=False
        )
    assert program
    model: onnx.ModelProto = program.model_proto
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]  # Stack traces, with the training machine's paths.
    return model


def quantize(model: onnx.ModelProto) -> None:
    """Run each product with a weight matrix in int8, with a scale for each token.

    ONNX Runtime's own quantizer takes one scale for a whole batch. That is less exact, and it would make a
    score depend on which other texts came with it.
    """
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    added: dict[str, Array] = {
        "last_axis": np.array([-1]),
        "int8_step": np.array(1 / 127, np.float32),
        "int8_zero": np.array(128, np.uint8),
    }
    nodes, scaled = [], set()
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights or len(weights[node.input[1]].dims) != 2:
            nodes.append(node)
            continue
        (x, w), y = node.input, node.output[0]
        matrix = numpy_helper.to_array(weights[w])
        added[f"{w}.step"] = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _WEIGHT_RANGE
        added[f"{w}.int8"] = np.round(matrix / added[f"{w}.step"]).astype(np.int8)
        if x not in scaled:
            scaled.add(x)
            nodes += [
                helper.make_node("Abs", [x], [f"{x}.abs"]),
                helper.make_node("ReduceMax", [f"{x}.abs", "last_axis"], [f"{x}.max"]),
                helper.make_node("Div", [x, f"{x}.max"], [f"{x}.unit"]),
                helper.make_node("QuantizeLinear", [f"{x}.unit", "int8_step", "int8_zero"], [f"{x}.int8"]),
            ]
        factors = [f"{x}.int8", f"{w}.int8", "int8_step", f"{w}.step", "int8_zero"]
        nodes += [
            helper.make_node("MatMulIntegerToFloat", factors, [f"{y}.scaled"], domain="com.microsoft"),
            helper.make_node("Mul", [f"{y}.scaled", f"{x}.max"], [y]),
        ]
    used = {name for node in nodes for name in node.input}
    tensors = [*weights.values(), *(numpy_helper.from_array(array, name) for name, array in added.items())]
    kept = [tensor for tensor in tensors if tensor.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
