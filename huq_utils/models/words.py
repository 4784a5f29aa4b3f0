"""The word model: TF-IDF of hashed words and runs of characters, and a linear SVM. No torch."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.svm import LinearSVC

from huq_utils.arrays import as_labels, as_strings, require_same_rows
from huq_utils.estimator import Estimator

# Saved classifiers depend on these: a change needs a new version of their format.
BUCKETS = 2**20
MAX_CHARACTERS = 5000
_HASHING = {"n_features": BUCKETS, "alternate_sign": False, "norm": None, "dtype": np.float32}
_WORDS = HashingVectorizer(ngram_range=(1, 2), **_HASHING)
_RUNS = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5), **_HASHING)

_PENALTY = 0.2
_STATE = ("buckets", "idf", "weights", "intercepts")


class Terms(NamedTuple):
    """Texts x pieces, and pieces x buckets, whose product counts each text's hashes."""

    pieces: sparse.csr_matrix
    hashes: sparse.csr_matrix

    def take(self, rows: np.ndarray) -> "Terms":
        return Terms(self.pieces[rows], self.hashes)

    def joined(self, owners: np.ndarray) -> "Terms":
        """A row for each text, from those of its windows."""
        sums = sparse.csr_matrix((np.ones(len(owners), np.float32), (owners, range(len(owners)))))
        return Terms(sums @ self.pieces, self.hashes)


class WordModel(Estimator):
    """A classifier that counts words, word pairs, and runs of 2 to 5 characters within words.

    It reads the first ``MAX_CHARACTERS`` of a text. Labels are class numbers from 0; give
    ``n_classes`` if the last class may have no training row.

    After ``fit``: ``buckets_``, the hashes that two or more training rows have, with their
    ``idf_``; ``weights_`` (buckets x classes) and ``intercepts_``. No word is kept.

    >>> texts = ["a kind word", "kind of you", "a rude word", "rude of you"]
    >>> WordModel().fit(texts, [0, 0, 1, 1]).margins(["unkindly", "how rude"]).argmax(axis=1)
    array([0, 1])
    """

    def __init__(self, n_classes: int | None = None) -> None:
        self.n_classes = n_classes

    def fit(self, texts: Sequence[str] | Terms, labels: ArrayLike) -> Self:
        """Raises ``ValueError`` without two classes, or if no two texts have anything in common."""
        classes = as_labels(labels, "labels")
        if classes.dtype.kind not in "iu" or len(np.unique(classes)) < 2 or classes.min() < 0:
            raise ValueError(
                "labels must be the numbers, from 0, of two or more classes, "
                f"got {np.unique(classes)[:10].tolist()}"
            )
        n_classes = self.n_classes or classes.max() + 1
        if classes.max() >= n_classes:
            raise ValueError(f"n_classes is {n_classes}, but labels has {classes.max()}")
        pieces, hashes = count_terms(texts)
        require_same_rows(texts=np.arange(pieces.shape[0]), labels=classes)
        rows_with = np.bincount((pieces @ hashes).indices)
        self.buckets_ = np.flatnonzero(rows_with >= 2).astype(np.int32)
        if not len(self.buckets_):
            raise ValueError(f"no two of the {len(classes)} texts share a word or part of one")
        idf = np.log((1 + len(classes)) / (1 + rows_with[self.buckets_])) + 1
        self.idf_ = idf.astype(np.float32)

        svm = LinearSVC(C=_PENALTY, dual=True, tol=0.01, random_state=0)
        svm.fit(self._tfidf(pieces, hashes), classes)
        # For two classes there is one margin, the second's; the first gets its opposite.
        signs = np.array([-1, 1]) if len(svm.classes_) == 2 else 1
        self.weights_ = np.zeros((len(idf), n_classes), dtype=np.float32)
        self.intercepts_ = np.full(n_classes, -1, dtype=np.float32)
        self.weights_[:, svm.classes_] = svm.coef_.T * signs
        self.intercepts_[svm.classes_] = svm.intercept_ * signs
        return self

    def margins(self, texts: Sequence[str] | Terms) -> np.ndarray:
        """Rows x classes: about +1 for a text's class, -1 for others, and the same in any batch."""
        self._require_fitted("weights_")
        return self._tfidf(*count_terms(texts)) @ self.weights_ + self.intercepts_

    def to_arrays(self) -> dict[str, np.ndarray]:
        """All that ``from_arrays`` needs."""
        return {name: getattr(self, f"{name}_") for name in _STATE}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        model = cls(len(arrays["intercepts"]))
        vars(model).update({f"{name}_": arrays[name] for name in _STATE})
        return model

    def _tfidf(self, pieces: sparse.csr_matrix, hashes: sparse.csr_matrix) -> sparse.csr_matrix:
        """Rows x ``buckets_``. A row's words have length 1 together, and so have its runs."""
        columns = np.searchsorted(self.buckets_, hashes.indices).clip(max=len(self.buckets_) - 1)
        known = hashes.data * (self.buckets_[columns] == hashes.indices)
        shape = hashes.shape[0], len(self.buckets_)
        counts = pieces @ sparse.csr_matrix((known, columns, hashes.indptr), shape)
        counts.eliminate_zeros()
        # The order of a row's terms decides how its sums round, and must not depend on the batch.
        counts.sort_indices()
        values = (1 + np.log(counts.data)) * self.idf_[counts.indices]
        rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
        parts = 2 * rows + (self.buckets_[counts.indices] >= BUCKETS)
        counts.data = (values / np.sqrt(np.bincount(parts, values**2))[parts]).astype(np.float32)
        return counts


def count_terms(texts: Sequence[str] | Terms) -> Terms:
    """The slow part of reading texts, which several models can share.

    A piece is a whole text, hashed by its words, or one word, hashed by its runs into buckets
    of their own. Cutting each distinct word into runs only once saves most of the time.
    """
    if isinstance(texts, Terms):
        return texts
    starts, words, pieces, ends = [], {"": 0}, [], [0]
    for text in as_strings(texts):
        starts.append(text[:MAX_CHARACTERS].lower())
        pieces += [words.setdefault(word, len(words)) for word in starts[-1].split()]
        ends.append(len(pieces))
    ones = np.ones(len(pieces), np.float32)
    uses = sparse.csr_matrix((ones, pieces, ends), (len(starts), len(words)))
    whole = sparse.identity(len(starts), np.float32, "csr")
    hashes = sparse.block_diag([_WORDS.transform(starts), _RUNS.transform(words)], "csr")
    return Terms(sparse.hstack([whole, uses], "csr"), hashes)
