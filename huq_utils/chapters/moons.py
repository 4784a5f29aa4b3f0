"""The small residual network of the paper's two-moons figure."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from huq_utils.arrays import without_tensors


class MoonsNet(nn.Module):
    """A linear layer, four residual blocks, a linear output; spectral norm on all but the last."""

    def __init__(self, width: int = 128, n_blocks: int = 4) -> None:
        super().__init__()
        self.input = spectral_norm(nn.Linear(2, width))
        self.blocks = nn.ModuleList(spectral_norm(nn.Linear(width, width)) for _ in range(n_blocks))
        self.dropout = nn.Dropout(0.01)
        self.output = nn.Linear(width, 2)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        features = self.input(points)
        for block in self.blocks:
            features = features + self.dropout(block(features).relu())
        return self.output(features), features

    @torch.inference_mode()
    def predict(self, points: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Logits and features of points (rows x 2), dropout off."""
        self.eval()
        logits, features = self(_tensor(points, torch.float32))
        return logits.numpy(), features.numpy()


def train_moons(
    points: ArrayLike, labels: ArrayLike, *, epochs: int = 150, seed: int = 0
) -> tuple[MoonsNet, list[float]]:
    """Train as the paper's code does (Adam, batches of 128 in order); also gives epoch losses."""
    inputs = _tensor(points, torch.float32)
    targets = _tensor(labels, torch.long)
    if inputs.shape != (len(targets), 2):
        raise ValueError(f"points has shape {tuple(inputs.shape)}, expected ({len(targets)}, 2)")
    torch.manual_seed(seed)
    model = MoonsNet()
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    losses = []
    for _ in range(epochs):
        total = 0.0
        for batch, batch_targets in zip(inputs.split(128), targets.split(128), strict=True):
            loss = nn.functional.cross_entropy(model(batch)[0], batch_targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        losses.append(total / len(inputs))
    return model.eval(), losses


def _tensor(values: ArrayLike, dtype: torch.dtype) -> Tensor:
    return torch.tensor(np.asarray(without_tensors(values)), dtype=dtype)
