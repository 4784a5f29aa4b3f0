import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from huq_utils import load_dataset
from huq_utils.models.words import MAX_CHARACTERS, WordModel

TRAIN, TEST = load_dataset("sample").values()
ODD = ["", " \n", "?", "👍 कल", "A\0b", "word " * 3000]


@pytest.fixture(scope="module")
def model():
    return WordModel().fit(TRAIN["text"], TRAIN["label"])


def test_it_is_scikit_learns_tfidf_and_svm_but_for_rare_collisions(model):
    options = {"sublinear_tf": True, "min_df": 2}
    words = TfidfVectorizer(ngram_range=(1, 2), **options)
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **options)
    plain = make_pipeline(make_union(words, runs), LinearSVC(C=0.2))
    expected = plain.fit(TRAIN["text"], TRAIN["label"]).decision_function(TEST["text"])
    assert np.abs(model.margins(TEST["text"]) - np.c_[-expected, expected]).mean() < 0.02


def test_a_text_has_the_same_margins_alone_and_in_any_batch(model):
    texts = [*TEST["text"][:40], *ODD]
    together = model.margins(texts)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(np.vstack([model.margins([text]) for text in texts]), together)
    np.testing.assert_array_equal(model.margins(texts[::-1])[::-1], together)


def test_it_stops_reading_a_long_text(model):
    start = "x" * MAX_CHARACTERS
    np.testing.assert_array_equal(*model.margins([start, f"{start} you idiot"]))


def test_its_state_is_numbers_and_restores_it(model):
    arrays = model.to_arrays()
    assert {array.dtype.kind for array in arrays.values()} == {"i", "f"}
    restored = WordModel.from_arrays(arrays)
    np.testing.assert_array_equal(restored.margins(TEST["text"]), model.margins(TEST["text"]))


@pytest.mark.parametrize("present", [[0, 2], [0, 2, 3]])
def test_texts_without_spaces_and_classes_without_rows(present):
    texts = ["今天很好", "明天很好", "这个太差", "那个太差", "还算一般", "都是一般"][
        : 2 * len(present)
    ]
    labels = np.repeat(present, 2)
    margins = WordModel(n_classes=5).fit(texts, labels).margins(texts)
    assert margins.argmax(axis=1).tolist() == labels.tolist()
    assert (margins[:, [1, 4]] == -1).all()


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["so so", "so"], [1, 1], "two or more classes"),
        (["so so", "so"], ["no", "yes"], "the numbers, from 0"),
        (["so so", "so"], [0, 2], "n_classes is 2, but labels has 2"),
        (["so so", None], [0, 1], "row 1 is None"),
        (["so"], [0, 1], "texts has 1, labels has 2"),
        ("so", [0, 1], "a list of at least one text"),
        (["ab", "cd"], [0, 1], "no two of the 2 texts share"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(ValueError, match=message):
        WordModel(n_classes=2).fit(texts, labels)
