"""Free text: the main directions of its TF-IDF, and a target encoding of its words."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .column import Column
from .table import Part
from .tally import MIN_ROWS, Labels, Tally

# Strings are text if the distinct ones have this many words on average, and this share of the rows is.
MIN_WORDS, MIN_DISTINCT_SHARE = 2.5, 0.05
MAX_VOCABULARY = 20_000
DIRECTIONS = 16
# The vocabulary and the directions come from at most this many texts.
SAMPLE_TEXTS = 20_000
# A word, or one character of a script that is written without spaces.
_SPACELESS = "\u3040-\u30ff\u4e00-\u9fff"
TOKEN = rf"[{_SPACELESS}]|[^\W{_SPACELESS}]+"


def _vectoriser(**options: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(token_pattern=TOKEN, binary=True, dtype=np.float32, **options)


def _texts(column: Column) -> list[str]:
    return ["" if level is None else str(level) for level in column.levels]


def is_text(column: Column) -> bool:
    """Tell free text from the names of categories."""
    texts = _texts(column)
    if len(texts) < MIN_DISTINCT_SHARE * len(column.data):
        return False
    sample, words = texts[:: 1 + len(texts) // 200], _vectoriser().build_analyzer()
    # Digits joined by dashes and the like are an ID, so only words of letters count.
    return sum(word.isalpha() for text in sample for word in words(text)) >= MIN_WORDS * len(sample)


def _unit_rows(present: Any, rarity: np.ndarray) -> Any:
    weighted = sparse.csr_array((rarity[present.indices], present.indices, present.indptr), present.shape)
    weighted.data /= np.repeat(np.sqrt(weighted.power(2).sum(1)), np.diff(weighted.indptr))
    return weighted


@dataclass(frozen=True)
class Words:
    """Codes the words of one column."""

    vocabulary: dict[str, int]
    rarity: np.ndarray  # the inverse document frequency
    directions: np.ndarray
    tally: Tally

    @property
    def width(self) -> int:
        """The number of columns that it adds to the table."""
        return self.directions.shape[1] + self.tally.sums.shape[2] - 1

    @classmethod
    def fit(cls, column: Column, examples: Labels) -> Words | None:
        """Choose the vocabulary, if any word is common enough."""
        from sklearn.utils.extmath import randomized_svd

        texts = _texts(column)
        vectoriser = _vectoriser(min_df=MIN_ROWS, max_features=MAX_VOCABULARY)
        try:
            present = vectoriser.fit_transform(texts[:: 1 + len(texts) // SAMPLE_TEXTS])
        except ValueError:  # it has found no such word
            return None
        rarity = (1 + np.log(present.shape[0] / np.bincount(present.indices))).astype(np.float32)
        rank = min(DIRECTIONS, *present.shape)
        directions = randomized_svd(_unit_rows(present, rarity), rank, n_iter=2, random_state=0)[2]
        vocabulary = {word: int(code) for word, code in vectoriser.vocabulary_.items()}
        return cls(vocabulary, rarity, directions.T.copy(), Tally.empty(examples))

    def _tf_idf(self, column: Column) -> Any:
        """Return a row for each distinct text."""
        vectoriser = _vectoriser()
        vectoriser.vocabulary_ = self.vocabulary  # as a parameter, it would be checked on each call
        return _unit_rows(vectoriser.transform(_texts(column)), self.rarity)

    def learn(self, column: Column, examples: Labels, *, admit: bool) -> tuple[Words, list[Part]]:
        """Return the coder after these rows, and their cross-fitted columns."""
        tf_idf = self._tf_idf(column)
        members = tf_idf[column.factors[0]]
        tally = self.tally.add(members, examples, ~examples.held_out)
        parts = replace(self, tally=tally)._parts(tf_idf, column, examples.folds)
        return replace(self, tally=tally.add(members, examples, examples.held_out)), parts

    def read(self, column: Column) -> list[Part]:
        """Return the column's part of the table."""
        return self._parts(self._tf_idf(column), column, None)

    def _parts(self, tf_idf: Any, column: Column, folds: np.ndarray | None) -> list[Part]:
        rows, used = column.factors[0], np.unique(tf_idf.indices)
        tf_idf, effects = tf_idf[:, used], self.tally.effects(used, by_fold=folds is not None)[..., :-1]
        shifts = [
            (tf_idf @ effect)[rows, 0 if folds is None else folds] for effect in np.moveaxis(effects, 2, 0)
        ]
        return [Part(numbers=[*(tf_idf @ self.directions[used]).T[:, rows], *shifts])]
