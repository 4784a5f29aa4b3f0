import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from huq_utils import HUQ, Neighbours, softmax_response
from huq_utils.triage.sources.base import Reading
from huq_utils.triage.uncertainty_model import UncertaintyModel


def rows(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=200)
    features = rng.normal(size=(200, 4)) + 1.5 * np.eye(4)[labels]
    return Reading(3 * features[:, :3], features, np.full(200, "")), labels


def tuned(method):
    training, labels = rows(0)
    model = UncertaintyModel(method, {"features": training.features, "labels": labels})
    model.tune(*rows(1))
    return model


def test_a_hybrid_is_huq_on_the_scores_that_it_names():
    (training, labels), (held_out, truth), (new, _) = map(rows, range(3))
    near = Neighbours().fit(training.features, labels)
    known, scores = (
        (near.uncertainty(part.features), softmax_response(logits=part.logits))
        for part in (held_out, new)
    )
    huq = HUQ(margin=True).fit(*known, held_out.logits.argmax(axis=1) != truth)
    uncertainty, regions = tuned("HUQ-KNN").score(new)
    assert_allclose(uncertainty, huq.uncertainty(*scores))
    assert_array_equal(regions, huq.region(*scores))
    assert_allclose(tuned("KNN").score(new)[0], scores[0])


@pytest.mark.parametrize("method", ["Temperature", "HUQ-DDU", "Mix"])
def test_what_was_tuned_is_restored(method):
    model, (new, _) = tuned(method), rows(2)
    facts, tables = model.saved()
    restored = UncertaintyModel.from_saved(json.loads(json.dumps(facts)), tables)
    assert_array_equal(restored.score(new)[0], model.score(new)[0])
