"""An audit as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from huq_utils.data.user_files.cells import well_formed
from huq_utils.metrics import certify_threshold, risk_coverage
from huq_utils.triage import audit_words
from huq_utils.triage.audit import Audit


def render_report(
    audit: Audit,
    *,
    title: str,
    facts: Mapping[str, str],
    certify: bool = False,
    template: str = "report.html",
    **values: Any,
) -> str:
    """``facts`` follow the opening. ``certify`` adds the risks that its rows can guarantee.

    Another ``template`` may extend this one, and is given ``values``.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["figure"] = lambda value, spec: (
        "–" if pd.isna(value) else format(value, spec)
    )
    uncertainty = next(iter(audit.scores.values()))
    risks = (0.01, 0.02, 0.05, 0.1, 0.2) if certify else ()
    page = environment.get_template(template).render(
        title=title,
        facts=facts,
        audit=audit,
        curve=_curve_image(audit),
        budgets=audit.budgets().to_dict("records"),
        let_through=audit.let_through().to_dict(),
        certificates=[certify_threshold(uncertainty, audit.errors, risk) for risk in risks],
        bias=audit.bias.by_group.to_dict("index") if audit.bias else {},
        deferral={} if audit.deferral is None else audit.deferral.to_dict("index"),
        template=template,
        words=audit_words,
        **values,
    )
    return well_formed(page)


def _curve_image(audit: Audit) -> str:
    # Imported here, so that the commands that draw nothing start sooner.
    from matplotlib.figure import Figure

    from huq_utils.plots import plot_risk_coverage

    figure = Figure(figsize=(5, 3.4), layout="constrained")
    scores = audit.scores | {"Random": 0 * audit.errors}
    curves = {name: risk_coverage(score, audit.errors) for name, score in scores.items()}
    plot_risk_coverage(dict(reversed(curves.items())), ax=figure.subplots())
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=220)
    return base64.b64encode(drawn.getvalue()).decode()
