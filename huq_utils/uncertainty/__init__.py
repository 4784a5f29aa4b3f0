"""Uncertainty scores. Arrays in, one score per row out; a larger score means more uncertain."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
