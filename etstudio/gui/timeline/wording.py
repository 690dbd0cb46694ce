"""What the timeline writes in its bars and tooltips. All of it is plain text."""

from etstudio.analysis.labels import short_module, source_text
from etstudio.analysis.timing import Timing
from etstudio.model.columns import NONE
from etstudio.model.graph import Frame
from etstudio.model.profile import BlockKind, InstructionKind, Link, Method
from etstudio.presentation.explanations import INSERTED_EXPLANATION, LINK_EXPLANATIONS
from etstudio.presentation.timeline.blocks import Standing, block_standings, block_title
from etstudio.presentation.timeline.module_levels import module_ticks
from etstudio.presentation.timeline.spans import Span, Track
from etstudio.presentation.timeline.tracks import Tracks, raw_text
from etstudio.util.units import TimeFormat, count_text, percent_text

STANDING_TITLES = {
    Standing.TYPICAL: "typical",
    Standing.COUNTED: "not typical",
    Standing.SKIPPED: "skipped",
    Standing.WARM_UP: "warm-up",
    Standing.OTHER_METHOD: "other method",
    Standing.OTHER_GROUP: "other group",
    Standing.FAILED: "failed",
    Standing.LOAD: "load",
    Standing.NO_RUN: "no run",
    Standing.DAMAGED: "damaged",
}
_STANDING_EXPLANATIONS = {
    Standing.TYPICAL: "Typical: in the middle half by latency, whose mean every view shows.",
    Standing.COUNTED: "Counted in the statistics, but faster or slower than the typical runs.",
    Standing.SKIPPED: "Skipped: it is not among the chosen runs.",
    Standing.WARM_UP: "A warm-up run, left out of the statistics.",
    Standing.OTHER_METHOD: "A run of another method. Click to switch to it.",
    Standing.OTHER_GROUP: "It did other work than the shown group of runs. Click to switch to its group.",
    Standing.FAILED: "It stopped at its last event, and is left out of the statistics.",
}
_BLOCK_EXPLANATIONS = {
    BlockKind.LOAD: "Loading a method and setting up its delegates.",
    BlockKind.CONSTANT: "A method with no instructions, which returns a constant.",
    BlockKind.STEPS: "Instructions stepped one by one. They are no run, so there are no statistics.",
    BlockKind.DAMAGED: "Its events contradict each other, so it is left out of the statistics.",
}


def short_forms(title: str) -> list[str]:
    """Longest first. A number at the end is all that tells layers, partitions and runs apart."""
    words = title.split(" ")
    number = words[-1].rpartition(".")[2]
    if not number.isdecimal():
        return [title]
    return [title, f"{words[0]} {number}", f"#{number}"] if len(words) > 2 else [title, number]


class Wording:
    def __init__(self, tracks: Tracks, timing: Timing, time_format: TimeFormat) -> None:
        self._tracks, self._timing, self._format = tracks, timing, time_format
        self._profile = tracks.profile
        self.standings = block_standings(tracks.profile, timing)

    def label(self, span: Span) -> tuple[str, str]:
        """A title, and a remark for where there is room."""
        time = self._format.text(span.ticks)
        if span.track == Track.METHOD:
            return self._tracks.name(span), " · ".join(filter(None, (time, self._remark(span.item))))
        if span.track == Track.MODULES:
            path = self._tracks.name(span)
            return short_module(path), self._profile.methods[span.method].graph.module_types.get(path, "")
        if span.track == Track.OUTER:
            return self._tracks.name(span), time
        method = self._profile.methods[span.method]
        if span.track == Track.INSTRUCTIONS:
            return method.instructions.title[span.item], time
        title = method.kernels.title[span.item]
        if method.kernels.is_share[span.item]:
            return f"≈ {title}", f"share of the call · {raw_text(method, span, self._format)}"
        if method.kernels.unit[span.item] != "ticks":
            return title, raw_text(method, span, self._format)
        return (f"+ {title}", f"inserted · {time}") if method.kernels.inserted[span.item] else (title, time)

    def source(self, span: Span) -> Frame | None:
        nodes = self._tracks.nodes(span)
        return self._profile.methods[span.method].graph.source[nodes[0]] if nodes else None

    def tooltip(self, span: Span) -> str:
        if span.track == Track.METHOD:
            lines = self._about_block(span)
        elif span.track == Track.OUTER:
            lines = [self._format.text(span.ticks)]
        else:
            about = {
                Track.MODULES: self._about_module,
                Track.INSTRUCTIONS: self._about_instruction,
                Track.KERNELS: self._about_kernel,
            }[span.track]
            lines = about(self._profile.methods[span.method], span)
        return "\n".join(filter(None, (self._tracks.name(span), *lines)))

    def _remark(self, block: int) -> str:
        standing = Standing(int(self.standings[block]))
        if standing == Standing.OTHER_GROUP:
            run = self._profile.blocks.run[block]
            return next(group.title for group in self._timing.groups if run in group.runs)
        if standing > Standing.WARM_UP:
            return ""
        if self._profile.blocks.run[block] == self._timing.median_run:
            return "the median run"
        return "" if standing == Standing.COUNTED else STANDING_TITLES[standing]

    def _about_block(self, span: Span) -> list[str]:
        blocks, dumps = self._profile.blocks, self._profile.dumps
        standing = Standing(int(self.standings[span.item]))
        return [
            self.label(span)[1],
            _STANDING_EXPLANATIONS.get(standing) or _BLOCK_EXPLANATIONS[BlockKind(blocks.kind[span.item])],
            f"In {dumps[blocks.dump[span.item]].path.name}" if len(dumps) > 1 else "",
        ]

    def _about_module(self, method: Method, span: Span) -> list[str]:
        path, block = self._tracks.name(span), self._tracks.block_at(span.start)
        run = int(self._profile.blocks.run[block.item])
        ticks = None if run == NONE else module_ticks(method, path, run)
        nodes = count_text(len(method.graph.modules[path]), "node")
        return [
            " · ".join(filter(None, (method.graph.module_types.get(path), nodes))),
            "" if ticks is None else f"{self._part_of_block(ticks, span)}, in all its nodes",
        ]

    def _about_instruction(self, method: Method, span: Span) -> list[str]:
        instructions, inner_ticks = method.instructions, int(method.calls.inner_ticks[span.event])
        is_delegate = instructions.kind[span.item] == InstructionKind.DELEGATE
        is_opaque = is_delegate and not method.kernels.of(span.item)
        return [
            f"Instruction {span.item}: {instructions.name[span.item] or 'name not logged'}",
            self._part_of_block(span.ticks, span),
            f"{self._format.text(inner_ticks)} in the operator itself" if inner_ticks != NONE else "",
            *self._about_nodes(method, span, int(instructions.link[span.item])),
            "The backend logged no events inside this call." if is_opaque else "",
        ]

    def _about_kernel(self, method: Method, span: Span) -> list[str]:
        kernels, time = method.kernels, self._part_of_block(span.ticks, span)
        if kernels.is_share[span.item]:
            time = f"Logged as {raw_text(method, span, self._format)}\nDrawn as a share of its call: {time}"
        elif kernels.unit[span.item] != "ticks":
            time = f"Logged as {raw_text(method, span, self._format)}, which is no part of the run’s time"
        return [
            time,
            INSERTED_EXPLANATION if kernels.inserted[span.item] else "",
            *self._about_nodes(method, span, int(kernels.link[span.item])),
            *(f"{key}: {value}" for key, value in kernels.details.get(span.item, {}).items()),
        ]

    def _about_nodes(self, method: Method, span: Span, link: int) -> list[str]:
        nodes, graph = self._tracks.nodes(span), method.graph
        if not nodes:
            return []
        if (
            span.track == Track.INSTRUCTIONS
            and method.instructions.kind[span.item] == InstructionKind.DELEGATE
        ):
            return [count_text(len(nodes), "node")]
        node, source = nodes[0], graph.source[nodes[0]]
        more = f" and {len(nodes) - 1} more" if len(nodes) > 1 else ""
        return [
            f"{graph.name[node]}{more}" + (f" in {graph.module[node]}" if graph.module[node] else ""),
            source_text(source),
            LINK_EXPLANATIONS[Link.INFERRED] if link == Link.INFERRED else "",
        ]

    def _part_of_block(self, ticks: int, span: Span) -> str:
        block = self._tracks.block_at(span.start)
        share = percent_text(ticks, block.ticks)
        return f"{self._format.text(ticks)}, {share} of {block_title(self._profile, block.item)}"
