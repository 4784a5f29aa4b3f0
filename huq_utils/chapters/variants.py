"""One record's tuned HUQ, to be varied one thing at a time."""

from functools import lru_cache
from typing import Any

import numpy as np

from huq_utils.experiments.methods import method_score, tuned_huq
from huq_utils.experiments.record import Record
from huq_utils.experiments.result_cache import cached
from huq_utils.metrics.selective import auc_rc
from huq_utils.uncertainty.huq import ALPHAS, BETAS, GAMMAS, HUQ

GRIDS = {"alpha": ALPHAS, "beta": BETAS, "gamma": GAMMAS}


class Hybrid:
    """``parameters`` are those that the validation rows chose. All scores are the test rows'."""

    def __init__(self, record: Record, epistemic: str = "MD", aleatoric: str = "SR") -> None:
        self.validation, self.test = (
            np.array([method_score(record, name, split) for name in (epistemic, aleatoric)])
            for split in ("validation", "test")
        )
        self.validation_errors, self.errors = record.errors("validation"), record.errors()
        self.ranks: Any = record.run.settings.ranks
        huq = tuned_huq(record, f"HUQ-{epistemic}") if aleatoric == "SR" else self.retuned()
        self.parameters: dict[str, Any] = {
            "alpha": huq.alpha_,
            "beta": huq.beta_,
            "gamma": huq.gamma_,
        }

    def varied(self, **changes: Any) -> HUQ:
        """HUQ with some of alpha, beta and gamma changed, and the rest as tuned."""
        return HUQ(**self.parameters | changes, ranks=self.ranks).fit(*self.validation)

    def retuned(self, rows: np.ndarray | slice = slice(None), **options: Any) -> HUQ:
        """HUQ tuned afresh on these validation ``rows``, with other ``options`` of ``HUQ``."""
        huq, (epistemic, aleatoric) = HUQ(**{"ranks": self.ranks} | options), self.validation
        return huq.fit(epistemic[rows], aleatoric[rows], self.validation_errors[rows])

    def in_hindsight(self) -> HUQ:
        """HUQ tuned on the test rows: about the most that tuning can gain, and no result."""
        return HUQ(ranks=self.ranks).fit(self.test[0], self.test[1], self.errors)

    def with_ranks(self, ranks: str) -> HUQ:
        """HUQ tuned for that rank mode."""
        return self.varied() if ranks == self.ranks else self.retuned(ranks=ranks)

    def scores(self, huq: HUQ) -> np.ndarray:
        return huq.uncertainty(*self.test)

    def area(self, huq: HUQ) -> float:
        return auc_rc(self.scores(huq), self.errors)

    def sweep(self, name: str) -> np.ndarray:
        """Test AUC-RC at each value of one parameter's grid."""

        def areas() -> np.ndarray:
            return np.array([self.area(self.varied(**{name: value})) for value in GRIDS[name]])

        inputs = self.validation, self.test, self.errors, self.parameters, self.ranks
        return cached(areas, "sweep", name, *inputs)

    def worst(self, *free: str) -> HUQ:
        """HUQ with the values of the ``free`` parameters that do worst on the validation rows."""
        search = self.retuned(**{k: v for k, v in self.parameters.items() if k not in free}).search_
        if search.empty:  # there was no error to tune on
            return self.varied()
        return self.varied(**search.iloc[search["auc_rc"].argmax()][list(free)].to_dict())


hybrid_of = lru_cache(maxsize=64)(Hybrid)
