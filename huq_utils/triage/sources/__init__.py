"""Where logits come from. Nothing outside this folder asks which kind a source is."""

from huq_utils.triage.options import NETWORK_OPTIONS, Options
from huq_utils.triage.sources.base import Source
from huq_utils.triage.sources.frozen import FrozenSource
from huq_utils.triage.sources.network import NetworkSource
from huq_utils.triage.sources.scores import ScoreSource

SOURCES = {source.kind: source for source in (ScoreSource, FrozenSource, NetworkSource)}


def source_for(options: Options, *, texts: bool, scores: bool) -> type[Source]:
    """The kind that these options and inputs ask for."""
    if options.combine and not (texts and scores):
        raise ValueError("`combine=True` needs both `texts=` and `scores=`")
    if scores and not options.combine:
        return ScoreSource
    return NetworkSource if any(getattr(options, n) for n in NETWORK_OPTIONS) else FrozenSource
