"""An audit in plain sentences, which the terminal and the report share."""

import shutil
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from huq_utils.data.user_files.cells import printable
from huq_utils.metrics.bias import AUCS, FEW_ROWS, BiasReport
from huq_utils.metrics.gaps import CLASSES, FALSE_MARKS, WIDE_GAP
from huq_utils.triage.reports.audit import Audit
from huq_utils.triage.sources.scales import Side

_GROUPS_NAMED = 5
TITLES = {
    "fpr": "False alarms",
    "fnr": "Misses",
    "subgroup_auc": "Subgroup AUC",
    "bpsn_auc": "BPSN AUC",
    "bnsp_auc": "BNSP AUC",
}
_GAPS = {
    "fpr": "{value:.1%} of its harmless rows are flagged, against {reference:.1%} of all others",
    "fnr": "{value:.1%} of its toxic rows are missed, against {reference:.1%} of all others",
    "subgroup_auc": "its toxic and harmless rows are confused, with a Subgroup AUC of {value:.3f} "
    "against {reference:.3f} overall",
    "bpsn_auc": "its harmless rows score as too toxic, with a BPSN AUC of {value:.3f} against "
    "{reference:.3f} overall",
    "bnsp_auc": "its toxic rows score as too harmless, with a BNSP AUC of {value:.3f} against "
    "{reference:.3f} overall",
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
    "Clear gap": f"a group's figure that is worse than the other rows' by more than {WIDE_GAP}"
    ", or a rate that is twice theirs, and by more than chance. A system that treats all "
    f"groups alike gets any such mark in at most {FALSE_MARKS:.0%} of samples, however many groups "
    "there are",
    "Interval": "the range that holds a figure's true value with 95% confidence. "
    f"A group's figure gets none if it rests on fewer than {FEW_ROWS} toxic or harmless rows, "
    "or never changes",
}


def errors(audit: Audit) -> str:
    def share(rows: np.ndarray, called: str) -> str:
        counted = f"{audit.errors[rows].sum():,} of the {rows.sum():,} {called}"
        if audit.weights is None:
            return f"{counted} ({audit.error_rate(rows):.1%})"
        return f"an estimated {audit.error_rate(rows):.1%} of {called} (unweighted, {counted})"

    flagging = "from {:g} on" if audit.higher_is is Side.TOXIC else "up to {:g}"
    wrong = share(np.ones(len(audit.errors), dtype=bool), "rows")
    said = f"Flagging scores {flagging.format(audit.threshold)}, the system is wrong on {wrong}."
    if audit.deployed:
        did = f"Under the rule that decided this file, {audit.deployed.describe()}"
        said = f"{did} The rest is about the scores alone, as if nobody reviewed any row. {said}"
    if audit.toxic is None:
        return said
    sides = [("lets through", "toxic rows", audit.toxic), ("flags", "harmless rows", ~audit.toxic)]
    parts = [
        f"{verb} {share(rows, called)}" if rows.any() else f"was given no {called}"
        for verb, called, rows in sides
    ]
    return f"{said} It {', and '.join(parts)}."


def clear_gaps(audit: Audit) -> list[str]:
    """Each group's widest clear gap."""
    clear = audit.gaps[audit.gaps["clear"]].drop_duplicates("group").to_dict("records")
    more = [f"There are clear gaps in {len(clear):,} groups in all."] * (len(clear) > _GROUPS_NAMED)
    return [f"Clear gap for {_gap(gap)}." for gap in clear[:_GROUPS_NAMED]] + more


def findings(audit: Audit) -> list[str]:
    """What there is to say of the groups: their clear gaps, or that there is none."""
    assert audit.bias is not None
    gaps, said = audit.gaps, clear_gaps(audit)
    if len(gaps) and not said:
        said = ["No group has a clear gap in its false alarms, misses or AUCs."]
        judged = gaps["group"].map(audit.bias.effective_rows.min(axis="columns")) >= FEW_ROWS
        if wide := gaps[judged & (gaps["gap"] > WIDE_GAP)].to_dict("records"):
            said.append(f"The widest gap, which may be chance, is for {_gap(wide[0])}.")
        said.append("A gap in a group with few rows can go unnoticed.")
    elif len(audit.bias.by_group) and not said:
        said = [f"No group can be judged: that takes {FEW_ROWS} toxic or harmless rows in it."]
    if audit.guessed_groups:
        said.append(
            "Groups were guessed from a list of English words in the texts. It misses many "
            "mentions, and is wrong for other languages."
        )
    return said


def headline(bias: BiasReport) -> str:
    if np.isnan(bias.overall_auc):
        return "No AUC can be computed, since that takes both toxic and harmless rows."
    said = (
        f"A toxic row scores as more toxic than a harmless one in {bias.overall_auc:.1%} of pairs: "
        f"the overall AUC is {_with_interval(bias, 'overall_auc')}."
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
    counted = bias.effective_rows.drop(index=list(bias.left_out))
    small = bias.by_group.loc[counted.index[counted.min(axis="columns") < FEW_ROWS]]
    if small.empty:
        return ""
    named = [
        f"{printable(str(row.Index))} ({row.toxic:,} toxic, {row.harmless:,} harmless)"
        for row in small.head(_GROUPS_NAMED).itertuples()
    ]
    more = f" and {len(small) - len(named)} more" * (len(small) > len(named))
    advice = "Label more rows." if len(small) == len(counted) else "Leave out --min-rows."
    return (
        f"Do not rely on that combined AUC. It rests on groups with fewer than {FEW_ROWS} toxic or "
        f"harmless rows, where even an interval is too narrow: {', '.join(named)}{more}. {advice}"
    )


def group_cells(audit: Audit) -> dict[str, dict[str, dict[str, str]]]:
    """By group and title, a ``figure``, its ``interval`` and its ``mark``, which may be empty."""
    assert audit.bias is not None
    bias, gaps = audit.bias, audit.gaps
    clear = set(gaps.loc[gaps["clear"], ["group", "metric"]].itertuples(index=False, name=None))

    def cell(group: str, metric: str) -> dict[str, str]:
        row, specs = bias.by_group.loc[group], (".3f", ".2f") if metric in AUCS else (".1%", ".0%")
        low, high = (row.get(f"{metric}_{end}", np.nan) for end in ("low", "high"))
        few = bias.effective_rows.loc[group, CLASSES[metric]].min() < FEW_ROWS
        # Resamples of rows that all agree never differ, which would look like certainty.
        interval = f"{low:{specs[1]}}-{high:{specs[1]}}" if low < high and not few else ""
        mark = "clear gap" if (group, metric) in clear else "few rows" * int(few)
        return {"figure": _figure(row[metric], specs[0]), "interval": interval, "mark": mark}

    return {
        group: {title: cell(group, metric) for metric, title in TITLES.items()}
        for group in bias.by_group.index
    }


def for_terminal(audit: Audit) -> str:
    blocks = [_wrapped(errors(audit), str(audit.skipped or ""))]
    if (bias := audit.bias) is not None:
        blocks += ["\n".join(map(_wrapped, findings(audit))), _wrapped(headline(bias))]
        if warning := caution(bias):
            blocks[-1] += "\n" + _wrapped(f"Warning: {warning}")
    if bias is not None and len(bias.by_group):
        blocks.append(_group_table(audit, bias))
        for reason in dict.fromkeys(bias.left_out.values()):
            names = ", ".join(printable(n) for n, why in bias.left_out.items() if why == reason)
            blocks.append(_wrapped(f"Not in the combined AUC ({reason}): {names}."))
        gaps = (
            "The groups' distances from the rates of all rows add up to "
            f"{bias.fped:.4f} for false alarms (FPED) and {bias.fned:.4f} for misses (FNED)."
        )
        blocks.append(_wrapped(gaps.replace("nan", "an undefined sum")))
    if audit.deferral is not None and audit.review is not None:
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
        terms = (audit.facts | {term: TERMS[term] for term in shown}).items()
        blocks.append("\n".join(_wrapped(printable(f"{t}: {m}."), indent="  ") for t, m in terms))
    return "\n\n".join(filter(None, blocks))


def _gap(gap: dict[Any, Any]) -> str:
    return f"the group {printable(str(gap['group']))}: {_GAPS[gap['metric']].format(**gap)}"


def _group_table(audit: Audit, bias: BiasReport) -> str:
    def text(cell: dict[str, str]) -> str:
        interval = f" ({cell['interval']})" * bool(cell["interval"])
        return "*" * (cell["mark"] == "clear gap") + cell["figure"] + interval

    counts = bias.by_group[["toxic", "harmless"]].map("{:,}".format).rename(columns=str.title)
    figures = pd.DataFrame.from_dict(group_cells(audit), orient="index").map(text)
    return _lined_up(counts.join(figures)) + "\n* a clear gap" * int(audit.gaps["clear"].any())


def _with_interval(bias: BiasReport, metric: str) -> str:
    found = bias.interval(metric)
    interval = f" (95% interval {found.low:.3f} to {found.high:.3f})"
    return f"{found.estimate:.3f}" + interval * (found.low < found.high)


def _figure(value: float, spec: str) -> str:
    return "-" if np.isnan(value) else format(value, spec)


def _lined_up(table: pd.DataFrame) -> str:
    return table.rename(index=printable).rename_axis(None).to_string()


def _wrapped(*sentences: str, indent: str = "") -> str:
    text, width = " ".join(sentences).strip(), min(shutil.get_terminal_size((100, 0)).columns, 100)
    return textwrap.fill(text, width, subsequent_indent=indent, break_on_hyphens=False)
