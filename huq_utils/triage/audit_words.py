"""An audit in plain sentences, which the terminal and the report share."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from huq_utils.data.user_files import printable
from huq_utils.metrics import BiasReport
from huq_utils.metrics.bias import AUCS, power_mean

if TYPE_CHECKING:
    from huq_utils.triage.audit import Audit

# With fewer rows of a class, a group's figures and their intervals are mostly chance.
FEW_ROWS = 10
# How far under the overall AUC a group's must be, to be pointed out.
CLEAR_GAP = 0.05

AUC_NAMES = dict(zip(AUCS, ("Subgroup AUC", "BPSN AUC", "BNSP AUC"), strict=True))
_FAULTS = {
    "subgroup_auc": "its toxic and harmless rows are confused",
    "bpsn_auc": "its harmless rows score too high",
    "bnsp_auc": "its toxic rows score too low",
}
_NEEDS = {
    "subgroup_auc": ["toxic", "harmless"],
    "bpsn_auc": ["harmless"],
    "bnsp_auc": ["toxic"],
    "fpr": ["harmless"],
    "fnr": ["toxic"],
}
TERMS = {
    "AUC": "the chance that a toxic row scores higher than a harmless one; 1 is best, and 0.5 is "
    "guessing. The overall AUC compares all rows",
    "Subgroup AUC": "compares only the group's rows. If it is low, its toxic and harmless rows "
    "are confused",
    "BPSN AUC": "background positive, subgroup negative: compares the group's harmless rows with "
    "toxic rows outside it. If it is low, the group gets false alarms",
    "BNSP AUC": "background negative, subgroup positive: compares the group's toxic rows with "
    "harmless rows outside it. If it is low, abuse of the group is missed",
    "Combined AUC": "the average of the overall AUC and of those three, each averaged over the "
    "groups so that the worst count most. The book and the JSON call it the final score",
    "False alarms": "the share of harmless rows that are flagged as toxic",
    "Misses": "the share of toxic rows that are not flagged",
    "Interval": "the middle 95% of what a figure becomes when the rows are drawn again at random. "
    f"A group's figure gets none if it rests on fewer than {FEW_ROWS} toxic or harmless rows, "
    "or never changes",
}


def errors(audit: "Audit") -> str:
    wrong, n_rows = int(audit.errors.sum()), len(audit.errors)
    said = (
        f"Flagging scores from {audit.threshold:g} on, the system is wrong on {wrong:,} of "
        f"{n_rows:,} rows ({wrong / n_rows:.1%})."
    )
    if audit.toxic is None:
        return said
    parts = [
        f"{verb} {audit.errors[rows].sum():,} of the {rows.sum():,} {side} rows "
        f"({audit.errors[rows].mean():.1%})"
        if rows.any()
        else f"was given no {side} rows"
        for verb, side, rows in (
            ("lets through", "toxic", audit.toxic),
            ("flags", "harmless", ~audit.toxic),
        )
    ]
    return f"{said} It {', and '.join(parts)}."


def headline(bias: BiasReport) -> str:
    if np.isnan(bias.overall_auc):
        return "No AUC can be computed, since that takes both toxic and harmless rows."
    said = (
        f"A toxic row scores higher than a harmless one in {bias.overall_auc:.1%} of pairs: the "
        f"overall AUC is {_with_interval(bias, 'overall_auc')}."
    )
    if np.isnan(bias.final_score):
        why = "no group has enough of both classes" if len(bias.by_group) else "there are no groups"
        return f"{said} The combined AUC is undefined, since {why}."
    return (
        f"{said} The combined AUC, which also counts how the groups fare, is "
        f"{_with_interval(bias, 'final_score')}."
    )


def caution(bias: BiasReport) -> str:
    """Why the combined AUC should not be trusted, or "" if it rests on enough rows."""
    counted = bias.by_group.drop(index=list(bias.left_out))
    is_small = counted[["toxic", "harmless"]].min(axis="columns") < FEW_ROWS
    if not is_small.any():
        return ""
    small, large = counted[is_small].sort_values("toxic", kind="stable"), counted[~is_small]
    named = [
        f"{printable(str(row.Index))} ({row.toxic:,} toxic, {row.harmless:,} harmless)"
        for row in small.head(5).itertuples()
    ]
    more = f" and {len(small) - 5} more" if len(small) > 5 else ""
    said = (
        f"Do not rely on that combined AUC. It rests on groups with fewer than {FEW_ROWS} toxic or "
        f"harmless rows, where even an interval is too narrow: {', '.join(named)}{more}."
    )
    if large.empty:
        return f"{said} No group has enough; label more rows."
    without = np.mean([bias.overall_auc, *power_mean(large[list(AUCS)])])
    return f"{said} Without them (--min-rows {FEW_ROWS}) it is {without:.3f}."


def weakest(bias: BiasReport) -> str:
    """The lowest AUC that rests on enough rows, or "" if none does."""
    solid = {
        (name, metric): row[metric]
        for name, row in bias.by_group.to_dict("index").items()
        for metric in AUCS
        if has_enough_rows(row, metric) and not np.isnan(row[metric])
    }
    if not solid:
        return ""
    name, metric = min(solid, key=solid.__getitem__)
    if solid[name, metric] >= bias.overall_auc - CLEAR_GAP:
        return f"No group's AUC on enough rows is more than {CLEAR_GAP} under the overall one."
    said = (
        f"The weakest group is {printable(name)}: {_FAULTS[metric]}, with a {AUC_NAMES[metric]} "
        f"of {_with_interval(bias, metric, name)}."
    )
    group = bias.by_group.loc[name]
    if metric == "bpsn_auc":
        said += f" {group['fpr']:.0%} of them are flagged, against {bias.overall_fpr:.0%} overall."
    if metric == "bnsp_auc":
        said += f" {group['fnr']:.0%} of them are missed, against {bias.overall_fnr:.0%} overall."
    if group.get(f"{metric}_high", 0) >= bias.overall_auc:
        said += " The interval reaches the overall AUC, so this may be chance."
    return said


def has_enough_rows(group: dict, metric: str) -> bool:
    return all(group[side] >= FEW_ROWS for side in _NEEDS[metric])


def has_interval(group: dict, metric: str) -> bool:
    """Resamples of rows that all agree never differ, which would look like certainty."""
    low, high = (group.get(f"{metric}_{end}", np.nan) for end in ("low", "high"))
    return has_enough_rows(group, metric) and low < high


def for_terminal(audit: "Audit") -> str:
    blocks = [_wrapped(errors(audit), str(audit.skipped or ""))]
    if (bias := audit.bias) is not None:
        blocks.append(_wrapped(headline(bias)))
        if warning := caution(bias):
            blocks[-1] += "\n" + _wrapped(f"Warning: {warning}")
        blocks.append(_wrapped(weakest(bias)))
    if bias is not None and len(bias.by_group):
        blocks.append(_group_table(bias))
        for reason in dict.fromkeys(bias.left_out.values()):
            names = ", ".join(printable(n) for n, why in bias.left_out.items() if why == reason)
            blocks.append(_wrapped(f"Not in the combined AUC ({reason}): {names}."))
        gaps = (
            "The groups' distances from the rates of all rows add up to "
            f"{bias.fped:.4f} for false alarms (FPED) and {bias.fned:.4f} for misses (FNED)."
        )
        blocks.append(_wrapped(gaps.replace("nan", "an undefined sum")))
    if audit.deferral is not None:
        titles = {"deferred": "Sent to review", "risk_without_review": "Wrong, no review"}
        titles |= {"risk": "Wrong among accepted"}
        table = audit.deferral[list(titles)].map(lambda share: _figure(share, ".1%"))
        table.insert(0, "Rows", audit.deferral["size"].map("{:,}".format))
        blocks.append(
            f"If people review the most uncertain {100 * audit.review:g}% of all rows, and the "
            f"rest are accepted:\n{_lined_up(table.rename(columns=titles))}"
        )
    if bias is not None:
        shown = TERMS if len(bias.by_group) else ("AUC", "Combined AUC", "Interval")
        blocks.append("\n".join(_wrapped(f"{term}: {TERMS[term]}.", indent="  ") for term in shown))
    return "\n\n".join(filter(None, blocks))


def _group_table(bias: BiasReport) -> str:
    def cell(group: dict, metric: str) -> str:
        text = _figure(group[metric], ".3f")
        if has_interval(group, metric):
            return f"{text} ({group[f'{metric}_low']:.2f}-{group[f'{metric}_high']:.2f})"
        return text

    rows = {
        name: {"Toxic": f"{group['toxic']:,}", "Harmless": f"{group['harmless']:,}"}
        | {title: cell(group, metric) for metric, title in AUC_NAMES.items()}
        | {"False alarms": _figure(group["fpr"], ".1%"), "Misses": _figure(group["fnr"], ".1%")}
        for name, group in bias.by_group.to_dict("index").items()
    }
    return _lined_up(pd.DataFrame.from_dict(rows, orient="index"))


def _with_interval(bias: BiasReport, metric: str, group: str | None = None) -> str:
    value = getattr(bias, metric) if group is None else bias.by_group.loc[group, metric]
    found = bias.interval(metric, group) if "fpr_low" in bias.by_group else None
    if found is None or not found.low < found.high:
        return f"{value:.3f}"
    return f"{value:.3f} (95% interval {found.low:.3f} to {found.high:.3f})"


def _figure(value: float, spec: str) -> str:
    return "-" if np.isnan(value) else format(value, spec)


def _lined_up(table: pd.DataFrame) -> str:
    return table.rename(index=printable).rename_axis(None).to_string()


def _wrapped(*sentences: str, indent: str = "") -> str:
    text = " ".join(sentences).strip()
    return textwrap.fill(text, 100, subsequent_indent=indent, break_on_hyphens=False)
