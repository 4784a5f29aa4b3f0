"""An audit as one HTML file that needs nothing else."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from huq_utils.data.user_files.cells import well_formed
from huq_utils.triage.reports import audit_sentences
from huq_utils.triage.reports.audit import Audit


def render_report(
    audit: Audit,
    *,
    title: str,
    facts: Mapping[str, str],
    cautions: Sequence[str] = (),
    template: str = "report.html",
    **values: Any,
) -> str:
    """``facts`` follow the opening, and ``cautions`` are the warnings that the terminal showed.

    Another ``template`` may extend this one, and is given ``values``.
    """
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["figure"] = lambda value, spec: (
        "–" if pd.isna(value) else format(value, spec)
    )
    page = environment.get_template(template).render(
        title=title,
        facts=facts,
        audit=audit,
        curve=_curve_image(audit),
        budgets=audit.budgets().to_dict("records"),
        cautions=cautions,
        cells=audit_sentences.group_cells(audit) if audit.bias else {},
        deferral={} if audit.deferral is None else audit.deferral.to_dict("index"),
        template=template,
        words=audit_sentences,
        **values,
    )
    return well_formed(page)


def _curve_image(audit: Audit) -> str:
    # Imported here, so that the commands that draw nothing start sooner.
    from matplotlib.figure import Figure

    from huq_utils.plots import plot_risk_coverage

    figure = Figure(figsize=(5, 3.4), layout="constrained")
    scores = audit.scores | {"Random": 0 * audit.errors}
    curves = {name: audit.curve(score, audit.errors) for name, score in scores.items()}
    plot_risk_coverage(dict(reversed(curves.items())), ax=figure.subplots())
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=220)
    return base64.b64encode(drawn.getvalue()).decode()
