"""Texts in, decisions out: a classifier that knows when to ask, its saved form, and audits."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
