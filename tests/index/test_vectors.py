"""The files of quantised vectors."""

import numpy as np

from memd.index.vectors import Vectors


def test_quantised_search_agrees_with_exact_search_also_after_a_torn_write(home):
    random = np.random.default_rng(1)
    matrix = (random.normal(size=(6000, 24)) @ random.normal(size=(24, 384))).astype(np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    Vectors(home.tmp, 384).add([(key + 1, 7, row[None]) for key, row in enumerate(matrix)])
    with (home.tmp / "values.bin").open("ab") as file:
        file.write(b"torn" * 150)
    vectors = Vectors(home.tmp, 384)
    seqs = np.full(6001, 7)
    for allowed in (np.arange(6001) > 0, np.arange(6001) % 3 == 1):
        for query in matrix[:10]:
            exact = np.argsort(-np.where(allowed[1:], matrix @ query, -1))[:10] + 1
            assert len(set(vectors.nearest(query, seqs, allowed, 10)) & set(exact)) >= 9
