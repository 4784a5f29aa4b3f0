"""Torch tensors serve wherever arrays do."""

import numpy as np
import pytest
import torch

from huq_utils import Mahalanobis, auc_rc, entropy, softmax_response

FORMS = {
    "bfloat16": lambda tensor: tensor.bfloat16(),
    "with a gradient": lambda tensor: tensor.requires_grad_(),
    "a list of rows": lambda tensor: list(tensor.bfloat16().requires_grad_()),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_tensor_gives_what_its_values_give(form):
    def results(convert):
        # Sixteenths, which bfloat16 holds exactly.
        values = np.random.default_rng(0).integers(-32, 32, size=(40, 3)) / 16
        rows, labels = convert(values), convert(np.arange(40) % 2.0)
        return np.r_[
            softmax_response(logits=rows),
            entropy(convert(np.array([[0.25, 0.75]]))),
            Mahalanobis().fit(rows, labels).uncertainty(rows),
            auc_rc(convert(values[:, 0]), labels),
        ]

    found = results(lambda values: FORMS[form](torch.tensor(values)))
    np.testing.assert_allclose(found, results(np.asarray))
