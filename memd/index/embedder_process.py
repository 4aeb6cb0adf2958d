"""The child process that holds the embedding model, and turns texts into vectors for `Embedder`.

On its first channel it is sent the model's name and the cache folder. It may report ("downloading", bytes), and then
reports ("ready", dimensions) or ("failed", reason). From then on that channel serves batches of passages (pieces of
stored texts), at the lowest priority. Queries have the second channel and a thread of their own, so that a batch never
delays one.
"""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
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
"""Where a model's folder may keep the model, in order of preference."""
_FOLDER_MODEL_NAME = "local/folder"
"""The name under which a model from a local folder is registered with fastembed."""
_DEFAULT_MODEL_MEGABYTES = 24
_DEFAULT_MODEL_DIMENSIONS = 384
# From <sys/resource.h>. Python names them only from 3.12 on.
_DARWIN_THREAD = 3
_DARWIN_BACKGROUND = 0x1000
_LOWEST_PRIORITY = 19
"""A value for `nice`."""
_REASON_CHARS = 300
_TEXT_CHARS = 2000  # The tokenizer keeps 512 tokens, but reads all that it is given.


def main() -> None:
    """Load the model, and answer requests until the daemon ends this process."""
    passage_channel, query_channel = attach()
    name, cache = passage_channel.recv()
    try:
        model = _load(name, cache, passage_channel)
        dimensions = _embed(model, ["ready"], as_query=False).shape[1]
    except Exception as error:
        first_line = str(error).partition("\n")[0]
        passage_channel.send(("failed", first_line[:_REASON_CHARS] or type(error).__name__))
        return
    malloc.trim()
    embed_queries = partial(_embed, model, as_query=True)
    threading.Thread(target=_serve, args=(query_channel, embed_queries), daemon=True).start()
    _lower_thread_priority()
    passage_channel.send(("ready", dimensions))
    _serve(passage_channel, partial(_embed_passages, model))


def _lower_thread_priority() -> None:
    """Give the calling thread, and no other, the lowest priority."""
    if sys.platform == "darwin":
        os.setpriority(_DARWIN_THREAD, 0, _DARWIN_BACKGROUND)
    else:
        os.nice(_LOWEST_PRIORITY)


def _load(name: str, cache: str, parent: "Connection[Any, Any]") -> Any:
    """Load a model by its name or its folder's absolute path. If it has to be downloaded, tell *parent* first."""
    if name == DEFAULT_MODEL:
        from memd.index.default_model import DefaultModel

        with suppress(Exception):  # It is absent or damaged, and fastembed fetches it.
            return DefaultModel(name, cache)
    return _load_with_fastembed(name, cache, parent)


def _load_with_fastembed(name: str, cache: str, parent: "Connection[Any, Any]") -> Any:
    from fastembed import TextEmbedding

    options: dict[str, Any] = {"cache_dir": cache, "threads": 1, "local_files_only": True, "cuda": False}
    if os.path.isabs(name):
        _register(_FOLDER_MODEL_NAME, _find_model_file(name))
        return TextEmbedding(_FOLDER_MODEL_NAME, specific_model_path=name, **options)
    if name == DEFAULT_MODEL:
        _register(name, _MODEL_FILES[0], _DEFAULT_MODEL_MEGABYTES)
    description = _describe(name)
    try:
        return TextEmbedding(name, **options)
    except Exception:  # Absent, or half downloaded.
        parent.send(("downloading", description.size_in_GB * 1e9))
    try:
        TextEmbedding.download_model(description, cache, retries=1)  # memd does its own retrying, without blocking.
    except ValueError as error:
        raise ValueError(f"{name} could not be downloaded") from error
    return TextEmbedding(name, **options)


def _find_model_file(folder: str) -> str:
    for file in _MODEL_FILES:
        if Path(folder, file).is_file():
            return file
    raise ValueError(f"{folder} holds none of {', '.join(_MODEL_FILES)}")


def _register(name: str, file: str, megabytes: int = 0) -> None:
    """Tell fastembed of a model that it does not list."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        name,
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=name),
        dim=_DEFAULT_MODEL_DIMENSIONS,
        model_file=file,
        size_in_gb=megabytes / 1000,
    )


def _describe(name: str) -> Any:
    """Return fastembed's description of a model. It lists them as dictionaries, but downloads by the object."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import DenseModelDescription, ModelSource

    listed = {fields["model"].lower(): fields for fields in TextEmbedding.list_supported_models()}
    fields = listed.get(name.lower())
    if not fields:
        raise ValueError(f"fastembed has no model named {name!r}. Name one that it lists, or a folder.")
    fields["sources"] = ModelSource(**fields["sources"])
    return DenseModelDescription(**fields)


def _serve(parent: "Connection[Any, Any]", answer: Callable[[Any], Any]) -> None:
    try:
        while True:
            parent.send(answer(parent.recv()))
    finally:
        os._exit(1)  # Either thread's failure must end the process, so that the daemon notices.


def _embed_passages(model: Any, request: tuple[list[str], int]) -> Any:
    texts, cores = request
    with ThreadPoolExecutor(cores, initializer=_lower_thread_priority) as pool:
        vectors = pool.map(lambda text: _embed(model, [text], as_query=False), texts)
        return np.concatenate(list(vectors))


def _embed(model: Any, texts: list[str], *, as_query: bool) -> Any:
    """Return a matrix with a unit vector for each text."""
    embed = model.query_embed if as_query else model.passage_embed
    # One at a time is the fastest and smallest, and an int8 model's vector would otherwise depend on its batch.
    matrix = np.array(list(embed([text[:_TEXT_CHARS] for text in texts], batch_size=1)), np.float32)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)


if __name__ == "__main__":
    main()
