"""scikit-learn's conventions for estimators, without importing it.

That import takes about as long as all the rest of a prediction's cold start. So whatever a saved
classifier loads imports scikit-learn, and SciPy's larger parts, only where it calls them.
"""

import inspect
from typing import Any, Self


class Estimator:
    """The parameters are the arguments of ``__init__``, and fitted state ends in ``_``."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := sorted(parameters.keys() - self.get_params().keys()):
            raise ValueError(f"{type(self).__name__} has no parameter {unknown[0]!r}")
        vars(self).update(parameters)
        return self

    def clone(self, **changes: Any) -> Self:
        """An unfitted copy, with any parameters changed."""
        return type(self)(**self.get_params() | changes)

    def __repr__(self) -> str:
        usual = inspect.signature(type(self)).parameters
        changed = [(n, v) for n, v in self.get_params().items() if v is not usual[n].default]
        return f"{type(self).__name__}({', '.join(f'{n}={v!r}' for n, v in changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def _require_fitted(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
