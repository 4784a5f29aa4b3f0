"""HUQ at every point of a grid of α, β and γ, as HTML in which three sliders choose the point.

All states are computed here, by ``HUQ`` itself. The script in ``sliders.html`` only draws them.
"""

import base64
import itertools
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from huq_utils.arrays import as_errors, as_numbers, require_same_rows, require_share
from huq_utils.chapters.figures import REGION_COLOURS
from huq_utils.chapters.notebook import display_figure
from huq_utils.metrics.selective import RiskCoverage, auc_rc, risk_coverage
from huq_utils.plots.style import COLOURS
from huq_utils.uncertainty.huq import ALPHAS, HUQ

# Wider than the grid that is searched, so that the regions grow large enough to see.
STOPS = {"α": ALPHAS, "β": (0, 0.1, 0.2, 0.35, 0.5), "γ": (0.5, 0.65, 0.75, 0.9, 1)}
CURVE_POINTS = 60
MOST_ROWS_DRAWN = 600


def huq_sliders(
    epistemic: ArrayLike,
    aleatoric: ArrayLike,
    errors: ArrayLike,
    *,
    alpha: float,
    beta: float,
    gamma: float,
    review: float = 0.2,
    names: Iterable[object] | None = None,
    bases: Sequence[str] = ("Epistemic", "Aleatoric"),
    caption: str,
) -> None:
    """Display HUQ's regions and risk-coverage curve under sliders for α, β and γ.

    Takes two scores and an error flag per row, and ranks the rows among themselves. The sliders
    start at ``alpha``, ``beta`` and ``gamma``, where a button puts them back, and need no kernel.
    The share ``review`` that HUQ trusts least is marked, and a sentence added to the caption says
    that ties can make it smaller. ``names`` letters a few rows, and ``bases`` names the two scores.
    """
    start = alpha, beta, gamma
    e, a = as_numbers(epistemic, "epistemic"), as_numbers(aleatoric, "aleatoric")
    wrong = as_errors(errors, "errors")
    letters = np.array([""] * len(e) if names is None else [str(name) for name in names])
    require_same_rows(epistemic=e, aleatoric=a, errors=wrong, names=letters)
    require_share(review, "review")
    drawn = np.linspace(0, len(e) - 1, min(len(e), MOST_ROWS_DRAWN)).astype(int)
    stops = {name: sorted({*STOPS[name], at}) for name, at in zip(STOPS, start, strict=True)}
    ranks = rankdata(e), rankdata(a)

    states, risks = [], []
    for alpha, beta, gamma in itertools.product(*stops.values()):
        huq = HUQ(alpha=alpha, beta=beta, gamma=gamma).fit(e, a)
        score = np.round(huq.uncertainty(e, a), 9)  # Mixes that are equal on paper tie.
        # Tied rows stay together, so the share reviewed may fall short of `review`.
        reviewed = rankdata(-score, "max") <= round(review * len(e))
        risks.append(_risks(risk_coverage(score, wrong), len(e)))
        states.append(
            {
                "cuts": [int((e <= huq.delta_min_).sum()), int((a < huq.delta_max_).sum())],
                "sizes": [int((huq.region(e, a) == name).sum()) for name in REGION_COLOURS],
                "reviewed": _packed(np.packbits(reviewed[drawn])),
                "counts": [int(reviewed.sum()), int(wrong[reviewed].sum())],
                "area": f"{auc_rc(score, wrong):,.2f}",
            }
        )

    base_risks = [_risks(risk_coverage(base, wrong), len(e)) for base in (e, a)]
    ticks = MaxNLocator(4).tick_values(0, max(np.max(risks + base_risks), 0.01))
    for state, risk in zip(states, risks, strict=True):
        state["risks"] = _packed(np.round(255 * risk / ticks[-1]))
    x, y = (np.round(100 * (rank[drawn] - 0.5) / len(e), 1).tolist() for rank in ranks)
    content = _render(
        data={
            "stops": list(stops.values()),
            "states": states,
            "rows": len(e),
            "points": [*zip(x, y, strict=True)],
        },
        controls=[
            (name, stops[name], stops[name].index(at))
            for name, at in zip(stops, start, strict=True)
        ],
        points=list(zip(x, y, wrong[drawn], letters[drawn], strict=True)),
        bases=[
            {"name": name, "area": auc_rc(base, wrong), "heights": risk / ticks[-1]}
            for name, base, risk in zip(bases, (e, a), base_risks, strict=True)
        ],
        ticks=ticks,
        errors=int(wrong.sum()),
    )
    ties = "Rows that tie at the cut-off are all accepted, so some settings send fewer to review."
    display_figure(content, caption.strip() and f"{caption} {ties}")


def _risks(curve: RiskCoverage, n_rows: int) -> np.ndarray:
    """The risk at even steps of coverage, from the first step on."""
    steps = min(n_rows, CURVE_POINTS)
    return np.interp(np.arange(1, steps + 1) / steps, curve.coverage, curve.risk)


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(values.astype(np.uint8).tobytes()).decode()


def _render(**values: Any) -> str:
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    source = files(__package__).joinpath("sliders.html").read_text(encoding="utf-8")
    return environment.from_string(source).render(colours=COLOURS, regions=REGION_COLOURS, **values)
