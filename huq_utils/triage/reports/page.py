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
    audit: Audit, title: str, facts: Mapping[str, str], cautions: Sequence[str], **values: Any
) -> str:
    """``facts`` follow the opening, and ``cautions`` are the warnings that the terminal showed.

    ``values`` may name another ``template``, which extends this one and is given the others.
    """
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["figure"] = lambda n, spec: "–" if pd.isna(n) else format(n, spec)
    template = environment.get_template(values.setdefault("template", "report.html"))
    values |= {"title": title, "facts": facts, "cautions": cautions, "words": audit_sentences}
    return well_formed(template.render(values, audit=audit, curve=_curve_image(audit)))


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
