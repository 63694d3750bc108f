"""A trained model as named files: JSON, safetensors and ONNX, never pickle."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import safetensors.numpy
from numpy import ascontiguousarray
from numpy.typing import NDArray

T = TypeVar("T")

Bundle = Mapping[str, bytes]
Array = NDArray[Any]


def pack(name: str, config: msgspec.Struct, **arrays: Array) -> dict[str, bytes]:
    """The two files that hold one part of a model."""
    tensors = {key: ascontiguousarray(array) for key, array in arrays.items()}
    return {f"{name}.json": msgspec.json.encode(config), f"{name}.safetensors": safetensors.numpy.save(tensors)}


def unpack(bundle: Bundle, name: str, config: type[T]) -> tuple[T, dict[str, Array]]:
    arrays = safetensors.numpy.load(bundle[f"{name}.safetensors"])
    return msgspec.json.decode(bundle[f"{name}.json"], type=config), arrays
