import numpy as np
from sklearn.datasets import make_moons

from huq_utils.chapters.moons import train_moons


def test_the_moons_network_separates_the_moons():
    points, labels = make_moons(512, noise=0.1, random_state=1)
    model, losses = train_moons(points, labels, epochs=80)
    logits, features = model.predict(points)
    assert np.mean(logits.argmax(axis=1) == labels) > 0.97
    assert (features.shape, len(losses)) == ((512, 128), 80)
