"""Fit the distiller's classifier to the model-written examples in tests/data/training, and write its weights.

Run it with: uv run python tests/bench/train.py
"""

from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np

from memd.distill.rules import classifier, classify_clause, clauses

EXAMPLES = Path(__file__).parent.parent / "data/training"
WEIGHTS = Path(classifier.__file__).with_name("weights.tsv")
PENALTY = 1.5
STEPS = 400
MOMENTUM = 0.9
LEARNING_RATE = 0.6
MIN_EXAMPLES_OF_FEATURE = 2
MIN_WEIGHT = 0.04
"""A feature with no larger weight is left out of the file."""


def examples():
    """Yield the label and the features of each example."""
    for path in sorted(EXAMPLES.glob("*.tsv")):
        for line in path.read_text().splitlines():
            label, text = line.split("\t")
            clause = clauses.as_one_clause(text)
            yield label, classify_clause.features_of(clause, classify_clause.match_patterns(clause))


def fit(matrix, targets):
    """Return the weights of a logistic regression for each column of targets, by gradient descent with momentum."""
    weights = np.zeros((matrix.shape[1], targets.shape[1]), np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(STEPS):
        chances = 1 / (1 + np.exp(-matrix @ weights))
        gradient = matrix.T @ (chances - targets) + PENALTY * weights
        velocity = MOMENTUM * velocity - LEARNING_RATE * gradient / len(matrix)
        weights = weights + velocity
    return weights


def main():
    labels, feature_sets = zip(*examples(), strict=True)
    counts = Counter(chain.from_iterable(feature_sets))
    names = sorted(name for name, count in counts.items() if count >= MIN_EXAMPLES_OF_FEATURE)
    matrix = np.array([[name in features for name in names] for features in feature_sets], np.float32)
    kinds = np.array([[label == kind for kind in classifier.KINDS] for label in labels], np.float32)
    lasting = kinds.sum(axis=1, keepdims=True)
    is_lasting = lasting[:, 0] > 0
    weights = np.hstack([fit(matrix, lasting), fit(matrix[is_lasting], kinds[is_lasting])])
    rows = []
    for name, row in zip(names, weights, strict=True):
        is_bias = not name
        if is_bias or abs(row).max() >= MIN_WEIGHT:
            rows.append("\t".join([name, *(f"{weight:.2f}" for weight in row)]))
    WEIGHTS.write_text("\n".join(rows) + "\n")
    print(f"{len(labels)} examples, {len(rows)} features")


if __name__ == "__main__":
    main()
