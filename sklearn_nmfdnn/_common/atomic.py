"""Fitted state is published in one step."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import TypeVar

Estimator = TypeVar("Estimator")


@contextmanager
def draft_of(estimator: Estimator) -> Iterator[Estimator]:
    """Yield a shallow copy to fit; the estimator takes its state only if no exception occurs.

    The draft shares arrays and lists with the estimator, so replace them and never change them in place.
    """
    draft = copy(estimator)
    yield draft
    estimator.__dict__ = draft.__dict__
