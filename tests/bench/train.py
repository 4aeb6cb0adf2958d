"""Fit the distiller's classifier to the model-written examples in tests/data/training, and write its weights.

Run it with: uv run python tests/bench/train.py
"""

from collections import Counter
from pathlib import Path

import numpy as np

from memd.distill.rules import classifier, classify_clause, clauses

PENALTY = 1.5


def examples():
    for path in sorted((Path(__file__).parent.parent / "data/training").glob("*.tsv")):
        for line in path.read_text().splitlines():
            label, text = line.split("\t")
            yield (
                label,
                classify_clause.features_of(
                    clause := clauses.as_one_clause(text), classify_clause.match_patterns(clause)
                ),
            )


def fit(matrix, targets):
    """Logistic regression for each column of targets, by gradient descent with momentum."""
    weights = velocity = np.zeros((matrix.shape[1], targets.shape[1]), np.float32)
    for _ in range(400):
        gradient = matrix.T @ (1 / (1 + np.exp(-matrix @ weights)) - targets) + PENALTY * weights
        velocity = 0.9 * velocity - 0.6 * gradient / len(matrix)
        weights = weights + velocity
    return weights


def main():
    labels, found = zip(*examples(), strict=True)
    names = sorted(name for name, count in Counter(name for each in found for name in each).items() if count >= 2)
    matrix = np.array([[name in each for name in names] for each in found], np.float32)
    kinds = np.array([[label == kind for kind in classifier.KINDS] for label in labels], np.float32)
    lasting = kinds.sum(axis=1, keepdims=True)
    kept = lasting[:, 0] > 0
    weights = np.hstack([fit(matrix, lasting), fit(matrix[kept], kinds[kept])])
    rows = [
        "\t".join([name, *(f"{w:.2f}" for w in row)])
        for name, row in zip(names, weights, strict=True)
        if not name or abs(row).max() >= 0.04
    ]
    Path(classifier.__file__).with_name("weights.tsv").write_text("\n".join(rows) + "\n")
    print(f"{len(labels)} examples, {len(rows)} features")


if __name__ == "__main__":
    main()
