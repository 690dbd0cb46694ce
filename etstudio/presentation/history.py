"""A history in words and columns, for the window and the reports."""

from collections import Counter
from collections.abc import Iterator, Sequence

from etstudio.comparison.history import History
from etstudio.comparison.history.points import Order, Point, Work
from etstudio.comparison.history.steps import Quantity, Step
from etstudio.presentation.colours import Colours
from etstudio.presentation.columns import Column, LazyTexts
from etstudio.presentation.headline import factor_text
from etstudio.presentation.setup import date_text, manifest_figures
from etstudio.util.units import (
    UNKNOWN,
    TimeFormat,
    bytes_change_text,
    bytes_text,
    count_text,
    percent_text,
)

QUANTITY_TITLES = {Quantity.LATENCY: "Latency", Quantity.SIZE: "Size", Quantity.MEMORY: "Planned memory"}
CALM = "A run made of each part's fastest time, which a busy machine moves least."
ORDER_TEXTS = {
    Order.COMMITTED: "in the order of their commits' dates",
    Order.CAPTURED: "in the order they were captured",
    Order.NAME: "in the order of their names",
}


def point_names(history: History) -> list[str]:
    """Short, and different for each point: its commit, or else its label, or else its file's name."""
    points = history.points
    commits, labels = Counter(point.commit for point in points), Counter(point.label for point in points)
    return [
        point.commit
        if point.commit and commits[point.commit] == 1
        else point.label
        if labels[point.label] == 1
        else point.name
        for point in points
    ]


def step_title(history: History, step: Step, names: list[str]) -> str:
    """Such as "2.5× slower at 1a2b3c4"."""
    rises = step.new > step.old
    factor = max(step.old, step.new) / max(min(step.old, step.new), 1e-9)
    is_factor = factor >= 1.5 and min(step.old, step.new) > 0
    size = factor_text(factor) if is_factor else percent_text(abs(step.new - step.old), step.old)
    if step.work:
        change = (
            f"{step.work.title}: " * (len(history.works) > 1) + f"{size} {'slower' if rises else 'faster'}"
        )
    else:
        change = f"{QUANTITY_TITLES[step.quantity]} {size} {'larger' if rises else 'smaller'}"
    if step.after - step.before > 1:
        return f"{change} after {names[step.before]} and by {names[step.after]}"
    return f"{change} at {names[step.after]}"


def step_figure(step: Step, time_format: TimeFormat) -> str:
    text = time_format.text if step.work else bytes_text
    return f"{text(step.old)} → {text(step.new)}{' without stalls' * step.is_of_calm_runs}"


def step_cause(step: Step, time_format: TimeFormat) -> str:
    layer, delta, cause = step.blame
    change = "" if delta is None else time_format.change(delta) if step.work else bytes_change_text(delta)
    place = f"{change} in {layer}" if layer else change
    said = ": ".join(filter(None, (place, cause)))
    sentence = f"The largest change is {said}." if change else f"{said[:1].upper()}{said[1:]}." * bool(said)
    if changes := "; ".join(step.setup_changes):
        return f"The set-up changed too, which may be the cause: {changes}. {sentence}".strip()
    return sentence or "No one layer stands out."


def history_headline(history: History, time_format: TimeFormat) -> str:
    """The step that matters most, which is the largest in latency."""
    if step := leading_step(history):
        title, others = step_title(history, step, point_names(history)), len(history.steps) - 1
        more = f" The history has {count_text(others, 'other step')}." * bool(others)
        return f"{title} ({step_figure(step, time_format)}). {step_cause(step, time_format)}{more}"
    return f"No lasting step in {count_text(len(history.points), 'profile')}."


def leading_step(history: History) -> Step | None:
    def weight(step: Step) -> tuple[bool, float]:
        return step.work is not None, max(step.old, step.new) / max(min(step.old, step.new), 1e-9)

    return max(reversed(history.steps), key=weight, default=None)


def unconfirmed_sentences(history: History) -> Iterator[str]:
    names = point_names(history)
    for work, places in history.unconfirmed.items():
        if places:
            of_work = f" in {work.title}" * (len(history.works) > 1)
            yield f"From {names[places[0]]} on, the latency{of_work} stands apart. It may not last."


def point_remarks(history: History, work: Work | None) -> list[str]:
    """For each point, in a few words."""
    remarks: list[list[str]] = [[] for _ in history.points]
    for step in history.steps:
        if step.work in (None, work):
            words = ("slower", "faster") if step.work else (f"{step.quantity} up", f"{step.quantity} down")
            layer = f" in {step.blame.layer}" * bool(step.work and step.blame.layer)
            remarks[step.after].append(words[step.new < step.old] + layer)
    if work:
        for places, word in (
            (history.strays[work], "stands apart"),
            (history.unconfirmed[work], "may be a step"),
        ):
            for at in places:
                remarks[at].append(word)
        for own, point in zip(remarks, history.points, strict=True):
            own += ["noisy"] * (work in point.latencies and point.latencies[work].is_noisy)
    for at, changes in history.setup_changes.items():
        remarks[at].append(f"new set-up: {', '.join(changes)}")
    return ["; ".join(own) for own in remarks]


def point_columns(
    history: History, work: Work | None, time_format: TimeFormat, colours: Colours
) -> list[Column]:
    points, text, names = history.points, time_format.text, point_names(history)
    latencies = [point.latencies.get(work) if work else None for point in points]
    tints = {
        step.after: colours.slower if step.new > step.old else colours.faster
        for step in history.steps
        if work and step.work == work
    }
    labels = [point.label * (point.label != name) for point, name in zip(points, names, strict=True)]
    dates = [date_text(_date(history, point)).removesuffix(" UTC") for point in points]
    spreads = [f"{text(own.low)} to {text(own.high)}" if own else UNKNOWN for own in latencies]
    is_rough = any(own and own.is_noisy for own in latencies)
    columns = [
        Column("Profile", names),
        Column("Label", labels if len(set(labels)) > 1 else []),
        Column("Committed, UTC" if history.order == Order.COMMITTED else "Captured, UTC", dates),
        Column("Latency", [own and own.typical for own in latencies], text, colour=tints.get),
        Column("Middle half", spreads if work else []),
        Column("Without stalls", [own and own.calm for own in latencies] * is_rough, text, explanation=CALM),
        Column("Size", [point.program_bytes for point in points], bytes_text),
        Column("Memory", [point.planned_bytes for point in points], bytes_text),
    ]
    return [*(own for own in columns if any(own.values)), Column("Remarks", point_remarks(history, work))]


def point_texts(history: History, work: Work | None, time_format: TimeFormat) -> Sequence[str]:
    """All about each point, in a few lines."""
    names, remarks = point_names(history), point_remarks(history, work)

    def text(at: int) -> str:
        point, lines = history.points[at], [names[at]]
        if work and (own := point.latencies.get(work)):
            typical, low, high = map(time_format.text, own[:3])
            lines.append(f"{typical}; the middle half of {count_text(own.runs, 'run')} took {low} to {high}")
        lines.append(
            f"Size {bytes_text(point.program_bytes)}, planned memory {bytes_text(point.planned_bytes)}"
        )
        steps = (step for step in history.steps if step.after == at)
        lines += [
            remarks[at],
            *(f"{step_title(history, own, names)}. {step_cause(own, time_format)}" for own in steps),
        ]
        lines += map(": ".join, manifest_figures(point.manifest) if point.manifest else ())
        return "\n".join(filter(None, lines))

    return LazyTexts(len(names), text)


def _date(history: History, point: Point) -> str:
    return point.committed if history.order == Order.COMMITTED else point.captured
