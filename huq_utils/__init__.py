"""Hybrid Uncertainty Quantification for text classifiers. A larger score means more uncertain.

Each package lists its names in ``__init__.pyi``, and imports one when it is first used, so that a
program which only predicts starts quickly. Only ``huq_utils.models`` loads torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
