"""The beam search, against planted rules and counts made by hand."""

import numpy as np
import pytest
import torch

from sklearn_nmfdnn.meta._search import find_candidates


def search(X, y, allowed=None):
    """Return each candidate for "y is 1" as a set of sets of literals, with its hits and false alarms."""
    allowed = torch.ones(1, X.shape[1], dtype=torch.bool) if allowed is None else torch.tensor(allowed[None])
    target = torch.tensor(y[None], dtype=torch.float32)
    found = find_candidates(torch.tensor(2.0 * X - 1).float(), target, torch.ones_like(target), allowed)
    terms = [frozenset(term) - {2 * X.shape[1]} for term in found.terms[0].tolist()]
    rules = [frozenset(terms[term] for term in rule if term) for rule in found.rules[0].tolist()]
    counts = zip(rules, found.hits[0].tolist(), found.false_alarms[0].tolist(), found.valid[0], strict=True)
    return [count[:3] for count in counts if count[3]]


def holds(rule, X):
    literals = np.stack([X, 1 - X], 2).reshape(len(X), -1) == 1
    return sum((literals[:, list(term)].all(1) for term in rule), np.zeros(len(X))) > 0


@pytest.mark.parametrize("seed", range(3))
def test_finds_a_planted_rule_among_many_columns(seed):
    X = np.random.default_rng(seed).integers(2, size=(150, 300))
    planted = frozenset(map(frozenset, [(0, 11), (40, 101, 222), (599,)]))
    assert planted in [rule for rule, _, _ in search(X, holds(planted, X))]


@pytest.mark.parametrize("columns", [1, 2, 15])
def test_candidates_are_distinct_allowed_and_rightly_counted(columns):
    rng = np.random.default_rng(columns)
    X, y, allowed = rng.integers(2, size=(40, columns)), rng.random(40) < 0.6, np.arange(columns) % 3 != 2
    found = search(X, y, allowed)
    assert len({rule for rule, _, _ in found}) == len(found)
    for rule, hits, false_alarms in found:
        assert (hits, false_alarms) == ((holds(rule, X) & y).sum(), (holds(rule, X) & ~y).sum())
        assert all(allowed[literal // 2] for term in rule for literal in term)
