from .registry import SCORES as SCORES
