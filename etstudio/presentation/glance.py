"""A model at a glance, in words, for the Overview tab, the summary bar and the reports."""

from collections.abc import Iterator
from itertools import groupby

import msgspec

from etstudio.analysis.metrics import Metric, values_of
from etstudio.analysis.metrics.work import FLOPS, MACS, PARAMETERS
from etstudio.analysis.size import size_of
from etstudio.analysis.size.glance import Argument, arguments_of, requirements_of, work_shares
from etstudio.analysis.timing import Share, Timing
from etstudio.model.profile import Profile
from etstudio.model.program import Program
from etstudio.presentation.estimates import estimate_headline, npu_sentence
from etstudio.util.units import (
    UNKNOWN,
    TimeFormat,
    bytes_text,
    count_text,
    counts_text,
    first_few,
    percent_text,
)

Figure = tuple[str, str]  # a title and its text

_MOST_ARGUMENTS = 8
_LONGEST_VALUE = 120


def method_figures(timing: Timing) -> Iterator[Figure]:
    """What is not known is left out."""
    method = timing.method
    for title, arguments in zip(("Inputs", "Outputs"), arguments_of(method) or (), strict=False):
        yield title, _arguments_text(arguments)
    if parameters := method_total(PARAMETERS, timing):
        yield "Parameters", parameters
    if any(share.flops is None for share in work_shares(timing)):
        yield "Work", "unknown: it lies in compiled partitions, whose operators only the record tells"
    elif work := ", ".join(filter(None, (method_total(FLOPS, timing), method_total(MACS, timing)))):
        yield "Work", f"{work} in a run"
    if len(method.instructions):
        yield "Runs on", _places_text(timing)
    if not len(timing.runs) and (estimate := npu_sentence(timing, TimeFormat())):
        yield "On the NPU", estimate


def method_total(metric: Metric, timing: Timing) -> str:
    """Over the whole method; "" if nothing is known, or the program hides some operators."""
    graph = timing.method.graph
    if not metric.is_offered(timing) or "delegate" in graph.op:
        return ""
    values, nodes = values_of(metric, timing), range(len(graph))
    total = values.of(nodes)
    return metric.text(total, TimeFormat(), values.sign(nodes)) if total > 0 else ""


def model_headline(sides: list[tuple[Profile, Timing]]) -> tuple[str, str]:
    """The first figure that every side has, and the others as its caption."""
    if estimated := estimate_headline([timing for _, timing in sides]):
        return estimated
    by_side = [
        (
            bytes_text(size.nbytes) if (size := size_of(profile)) else "",
            method_total(FLOPS, timing),
            method_total(PARAMETERS, timing),
        )
        for profile, timing in sides
    ]
    figures = [
        " → ".join(dict.fromkeys(texts)) + suffix
        for texts, suffix in zip(zip(*by_side, strict=True), ("", "", " parameters"), strict=True)
        if all(texts)
    ]
    if not figures or any(profile.dumps for profile, _ in sides):  # The runs were expected.
        figures.insert(0, "No runs")
    method = sides[-1][1].method
    return figures[0], " · ".join(figures[1:]) or counts_text(
        node=len(method.graph), partition=len(method.partitions)
    )


def counted_shares(timing: Timing) -> list[Share]:
    """The work by backend; none unless all of it has a count and a place."""
    shares = work_shares(timing)
    return (
        [Share(own.backend, own.flops) for own in shares if own.flops]
        if all(own.flops and own.backend for own in shares)
        else []
    )


def constant_figures(profile: Profile) -> list[Figure]:
    constants = profile.program.constants if profile.program else {}
    return [(name, _value_text(value)) for name, value in constants.items()]


def link_figures(program: Program) -> list[Figure]:
    """The operators are joined as EXECUTORCH_SELECT_OPS_LIST takes them."""
    operators, backends = requirements_of(program)
    return [("Backends", ", ".join(backends) or "none"), ("Operators", ",".join(operators) or "none")]


def _places_text(timing: Timing) -> str:
    """Such as "XNNPACK (98% of the work, 3 partitions), CPU (2% of the work, 4 operators)"."""
    method, shares = timing.method, work_shares(timing)
    is_counted = all(share.flops is not None for share in shares)
    flops = {share.backend: share.flops or 0.0 for share in shares}
    titles = method.instructions.backend_title
    partitions = [titles[at] for at in method.partitions]
    operators = [
        title
        for title, op in zip(titles, method.instructions.op, strict=True)
        if op and title not in partitions
    ]
    texts = []
    for title in dict.fromkeys(
        own for own in (*flops, *partitions, *operators) if own in (*partitions, *operators)
    ):
        counts = counts_text(partition=partitions.count(title), operator=operators.count(title))
        is_told = is_counted and any(flops.values())
        share = f"{percent_text(flops.get(title, 0), sum(flops.values()))} of the work, " if is_told else ""
        texts.append(f"{title} ({share}{counts})")
    return ", ".join(texts) or UNKNOWN


def _arguments_text(arguments: list[Argument]) -> str:
    runs = [(text, len(list(same))) for text, same in groupby(map(_argument_text, arguments))]
    texts = [text if count == 1 else f"{count} × {text}" for text, count in runs]
    more = f" ({count_text(len(arguments), 'argument')})" * (len(texts) > _MOST_ARGUMENTS)
    return first_few(texts, _MOST_ARGUMENTS) + more or "none"


def _argument_text(argument: Argument) -> str:
    if argument.shape is None:
        return argument.dtype or UNKNOWN
    return f"{'up to ' * argument.is_bound}{argument.dtype}[{', '.join(map(str, argument.shape))}]"


def _value_text(value: object) -> str:
    text = UNKNOWN if value is None else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
