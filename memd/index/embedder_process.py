"""The child process that holds the model. Queries have a thread of their own, so the backlog never delays one."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from memd.runtime import malloc
from memd.runtime.child import attach
from memd.runtime.config import DEFAULT_MODEL

_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "model_optimized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
_DARWIN_THREAD, _DARWIN_BACKGROUND = 3, 0x1000  # From <sys/resource.h>. Python names them only from 3.12 on.
_TEXT_CHARS = 2000  # The tokenizer keeps 512 tokens, but reads all that it is given.


def main() -> None:
    backlog, queries = attach()
    name, cache = backlog.recv()
    try:
        model = _load(name, cache, backlog)
        dimensions = _embed(model, ["ready"], query=False).shape[1]
    except Exception as error:
        backlog.send(("failed", str(error).partition("\n")[0][:300] or type(error).__name__))
        return
    malloc.trim()
    threading.Thread(target=_serve, args=(queries, partial(_embed, model, query=True)), daemon=True).start()
    _step_back()
    backlog.send(("ready", dimensions))
    _serve(backlog, partial(_embed_passages, model))


def _step_back() -> None:
    """Give the calling thread, and no other, the lowest priority."""
    if sys.platform == "darwin":
        os.setpriority(_DARWIN_THREAD, 0, _DARWIN_BACKGROUND)
    else:
        os.nice(19)


def _load(name: str, cache: str, parent: "Connection[Any, Any]") -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    def register(model: str, file: str, megabytes: int = 0) -> None:
        source = ModelSource(hf=model)
        TextEmbedding.add_custom_model(model, PoolingType.MEAN, True, source, 384, file, size_in_gb=megabytes / 1000)

    options: dict[str, Any] = {"cache_dir": cache, "threads": 1, "local_files_only": True, "cuda": False}
    if os.path.isabs(name):
        if not (file := next((file for file in _MODEL_FILES if Path(name, file).is_file()), None)):
            raise ValueError(f"{name} holds none of {', '.join(_MODEL_FILES)}")
        register("local/folder", file)
        return TextEmbedding("local/folder", specific_model_path=name, **options)
    if name == DEFAULT_MODEL:
        register(name, _MODEL_FILES[0], 24)
    known = {model.model.lower(): model for model in TextEmbedding._list_supported_models()}
    if not (description := known.get(name.lower())):
        raise ValueError(f"fastembed has no model named {name!r}. Name one that it lists, or a folder.")
    try:
        return TextEmbedding(name, **options)
    except Exception:  # Absent, or half downloaded.
        parent.send(("downloading", description.size_in_GB * 1e9))
    try:
        TextEmbedding.download_model(description, cache, retries=1)  # memd does its own retrying, without blocking.
    except ValueError as error:
        raise ValueError(f"{name} could not be downloaded") from error
    return TextEmbedding(name, **options)


def _serve(parent: "Connection[Any, Any]", answer: Callable[[Any], Any]) -> None:
    try:
        while True:
            parent.send(answer(parent.recv()))
    finally:
        os._exit(1)  # Either thread's failure must end the process, so that the daemon notices.


def _embed_passages(model: Any, request: tuple[list[str], int]) -> Any:
    texts, cores = request
    with ThreadPoolExecutor(cores, initializer=_step_back) as pool:
        return np.concatenate(list(pool.map(lambda text: _embed(model, [text], query=False), texts)))


def _embed(model: Any, texts: list[str], *, query: bool) -> Any:
    embed = model.query_embed if query else model.passage_embed
    # One at a time is the fastest and smallest, and an int8 model's vector would otherwise depend on its batch.
    matrix = np.array(list(embed([text[:_TEXT_CHARS] for text in texts], batch_size=1)), np.float32)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)


if __name__ == "__main__":
    main()
