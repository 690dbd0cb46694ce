"""What a graph's boxes say besides their names: colours, figures, likeness to other layers and tooltips."""

from dataclasses import dataclass, field

from etstudio.analysis.graph.identical_modules import IdenticalTimes, identical_modules, identical_times
from etstudio.analysis.labels import source_text
from etstudio.analysis.timing import Timing
from etstudio.gui.graph.targets import BoxPart, Target
from etstudio.layout.captions import Port, own_nodes
from etstudio.layout.grouping import GroupKind, Key
from etstudio.layout.outline import Child, Group
from etstudio.layout.scene import Scene
from etstudio.model.columns import NONE
from etstudio.model.profile import Link, Method, NodeStatus
from etstudio.presentation.colours import Colours
from etstudio.presentation.explanations import LINK_EXPLANATIONS, status_explanation
from etstudio.presentation.graph_colouring import ByTime, Colouring
from etstudio.presentation.graph_drawing import Drawing
from etstudio.util.units import TimeFormat, count_text

_MOST_LISTED = 8


@dataclass(eq=False)
class Annotations:
    method: Method
    colours: Colours
    colouring: Colouring = field(default_factory=Colouring)
    timing: Timing | None = None  # None for a graph that no instruction runs
    time_format: TimeFormat = field(default_factory=TimeFormat)
    _remarks: dict[str, str] = field(default_factory=dict, init=False)

    def drawing(self, scene: Scene) -> Drawing:
        return Drawing(scene, self.colouring, self.colours, self._remark)

    def identical_to(self, group: Group) -> list[str]:
        """The modules that are identical to this one, itself included."""
        is_module = group.key.kind == GroupKind.MODULE and not group.is_part
        return identical_modules(self.method.graph).get(group.key.name, []) if is_module else []

    def tooltip(self, drawing: Drawing, target: Target) -> str:
        item = drawing.scene.items[target.box]
        if target.part == BoxPart.INSIDE:
            lines = []
        elif target.part == BoxPart.PARTITION:
            lines = self._partition_lines(int(drawing.partition[target.box]))
        elif isinstance(item, Port):
            lines = [self._value_line(value) for value in item.values[:_MOST_LISTED]]
            lines += ["…"] if len(item.values) > _MOST_LISTED else []
        elif isinstance(item, Group):
            lines = self._group_lines(drawing, target.box, item)
        else:
            lines = self._node_lines(item)
        return "\n".join(filter(None, lines))

    def _identical_times(self, group: Group) -> IdenticalTimes | None:
        return identical_times(self.timing, group.key.name, self.identical_to(group)) if self.timing else None

    def _remark(self, group: Group) -> str:
        if not (identical := self.identical_to(group)):
            return ""
        if group.key.name not in self._remarks:
            times = self._identical_times(group)
            against = f", {_against_median(times)}" if times and times.median else ""
            self._remarks[group.key.name] = f"{len(identical)} alike{against}"
        return self._remarks[group.key.name]

    def _group_lines(self, drawing: Drawing, box: int, group: Group) -> list[str]:
        kind, name, owner = group.key
        if kind == GroupKind.PARTITION:
            return self._partition_lines(owner)
        is_module = kind == GroupKind.MODULE
        mix = ", ".join(f"{count:,} on {title}" for title, count in drawing.backend_mix(box))
        lines = [
            name if is_module else drawing.caption(box).title,
            self.method.graph.module_types.get(name, "") if is_module else "",
            count_text(len(group.nodes), "node") + (f": {mix}" if mix else ""),
            self._time_line(group),
        ]
        if guests := len(group.nodes) - len(own_nodes(self.method, group)):
            lines.append(f"Its figures leave out {count_text(guests, 'node')} drawn here with no module.")
        if group.is_part:
            lines.append("One part of this module: data leaves it and comes back.")
        if identical := self.identical_to(group):
            lines.append(f"One of {len(identical)} identical modules.")
        if times := self._identical_times(group):
            median = self.time_format.text(times.median)
            lines.append(f"{_against_median(times)} against their median of {median}")
            lines.append(f"Fastest: {times.fastest}\nSlowest: {times.slowest}")
        return lines

    def _node_lines(self, node: int) -> list[str]:
        method, graph = self.method, self.method.graph
        partition = int(method.links.partition[node])
        lines = [graph.name[node], graph.target[node], graph.module[node]]
        lines += [f"→ {graph.values.text(value)}" for value in graph.outputs[node][:_MOST_LISTED]]
        lines.append("" if partition == NONE else f"In {method.instructions.title[partition]}")
        if self.timing and method.links.status[node] == NodeStatus.TIMED:
            lines += [self._time_line(node), LINK_EXPLANATIONS[Link(int(method.links.link[node]))]]
        elif self.timing:
            lines.append(status_explanation(method, node))
        return [*lines, source_text(graph.source[node])]

    def _partition_lines(self, partition: int) -> list[str]:
        instructions = self.method.instructions
        nodes = instructions.nodes[partition]
        whole = Group(Key(GroupKind.PARTITION, owner=partition), nodes, 0)
        facts = [f"{name}: {value}" for name, value in instructions.details.get(partition, {}).items()]
        return [instructions.title[partition], count_text(len(nodes), "node"), self._time_line(whole), *facts]

    def _value_line(self, value: int) -> str:
        graph = self.method.graph
        producer = graph.values.producer[value]
        origin = f"input {graph.values.name[value]}" if producer == NONE else graph.name[producer]
        return f"{graph.values.text(value)} from {origin}"

    def _time_line(self, child: Child) -> str:
        if self.timing is None:
            return ""
        times = ByTime(self.timing, self.time_format)
        is_share = isinstance(child, int) and self.method.is_share(child)
        how = ", as its share of the call by the backend's own clock" if is_share else ""
        return f"{times.figure(child)} in a typical run{how}" if times.has_value(child) else ""


def _against_median(times: IdenticalTimes) -> str:
    percent = round(100 * (times.own / times.median - 1)) if times.median else 0
    return f"{percent:+,}%".replace("-", "−") if percent else "±0%"
