"""Run the default embedding model from the files that fastembed has downloaded, without importing fastembed.

It gives the same vectors. That import takes 30 MB, and half of the time for which a prompt waits when the model has
to be loaded again.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

_FILE = "onnx/model_quantized.onnx"
_MAX_TOKENS = 512


class DefaultModel:
    """The part of fastembed's `TextEmbedding` that memd uses. It raises if the model is not whole in the *cache*."""

    def __init__(self, name: str, cache: str) -> None:
        repository = Path(cache, f"models--{name.replace('/', '--')}")
        folder = repository / "snapshots" / (repository / "refs/main").read_text().strip()
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
        tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / _FILE, options, providers=["CPUExecutionProvider"])

    def passage_embed(self, texts: list[str], batch_size: int = 1) -> Iterator[Any]:
        """Yield the mean of each text's token vectors, not normalised. *batch_size* is fastembed's, and is ignored."""
        for text in texts:
            ids = np.array([self._tokenizer.encode(text).ids], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            (token_vectors,) = self._session.run(None, inputs)
            yield token_vectors[0].mean(axis=0)

    query_embed = passage_embed
