"""Running an exported network on the CPU."""

import os

import onnxruntime

from shared.bundle import Array


class Graph:
    """An ONNX model with one output. `OMP_NUM_THREADS` sets its threads, as it does NumPy's and torch's."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # The fused kernel is not vectorized, and would take a quarter of the encoder's time.
        self._session = onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )

    def __call__(self, **inputs: Array) -> Array:
        output: Array = self._session.run(None, inputs)[0]
        return output
