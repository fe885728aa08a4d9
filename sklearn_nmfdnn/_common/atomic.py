"""Fitted state is published in one step."""

from collections.abc import Iterator
from contextlib import contextmanager


def shallow_copy[Estimator](estimator: Estimator) -> Estimator:
    """Return a copy that shares all attributes, without the detour through the storage format."""
    copy = object.__new__(type(estimator))
    copy.__dict__.update(estimator.__dict__)
    return copy


@contextmanager
def draft_of[Estimator](estimator: Estimator) -> Iterator[Estimator]:
    """Yield a shallow copy to fit; the estimator takes its state only if no exception occurs.

    The draft shares arrays and lists with the estimator, so replace them and never change them in place.
    """
    draft = shallow_copy(estimator)
    yield draft
    estimator.__dict__ = draft.__dict__
