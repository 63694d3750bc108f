"""Fetching a pretrained encoder and turning it into bundle files, so that serving needs no model hub."""

from typing import Any

import safetensors.torch
import torch
import transformers

from shared.errors import SetupError
from shared.progress import announce
from workers.encoder import CONFIG, GRAPH, TOKENIZER, WEIGHTS
from workers.encoder.export import quantize, to_onnx
from workers.encoder.module import MeanPooled


def encoder_files(name: str) -> dict[str, bytes]:
    """`name` is a Hugging Face model's, or a folder."""
    announce(f"Preparing the encoder {name}")
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        transformer = transformers.AutoModel.from_pretrained(
            name, attn_implementation="eager", dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SetupError(
            f"cannot load the encoder {name} ({cause}); set CUECARD_ENCODER to a Hugging Face model or a folder"
        ) from None
    return files_of(tokenizer.backend_tokenizer.to_str().encode(), transformer)


def files_of(tokenizer: bytes, transformer: Any) -> dict[str, bytes]:
    transformer.set_attn_implementation("eager")  # The others export to slower graphs.
    ids = torch.ones(3, 7, dtype=torch.long)
    graph = to_onnx(MeanPooled(transformer), {"ids": ids, "mask": ids.clone()}, dynamic_axes=2)
    quantize(graph)
    weights = {key: tensor.half().contiguous() for key, tensor in transformer.state_dict().items()}
    return {
        TOKENIZER: tokenizer,
        GRAPH: graph.SerializeToString(),
        CONFIG: transformer.config.to_json_string().encode(),
        WEIGHTS: safetensors.torch.save(weights),
    }
