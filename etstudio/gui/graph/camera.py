"""Which part of a graph is on screen."""

from dataclasses import dataclass, replace

from etstudio.presentation.graph_drawing import Point, Rect, grown

LEGIBLE_ZOOM = 0.8
_LARGEST_ZOOM = 3.0
_MARGIN_PX = 30


@dataclass(frozen=True)
class Camera:
    x: float = 0  # the scene's point at the middle of the view
    y: float = 0
    zoom: float = 1
    width_px: float = 1
    height_px: float = 1

    @property
    def view(self) -> Rect:
        return (*self.to_scene(0, 0), *self.to_scene(self.width_px, self.height_px))

    def to_scene(self, x_px: float, y_px: float) -> Point:
        return self.x + (x_px - self.width_px / 2) / self.zoom, self.y + (
            y_px - self.height_px / 2
        ) / self.zoom

    def to_screen(self, x: float, y: float) -> Point:
        return (x - self.x) * self.zoom + self.width_px / 2, (y - self.y) * self.zoom + self.height_px / 2

    def shows(self, rect: Rect) -> bool:
        left, top, right, bottom = grown(self.view, -8 / self.zoom)
        return left <= rect[0] and top <= rect[1] and rect[2] <= right and rect[3] <= bottom

    def panned(self, dx_px: float, dy_px: float) -> "Camera":
        return replace(self, x=self.x + dx_px / self.zoom, y=self.y + dy_px / self.zoom)

    def zoomed(self, factor: float, at_px: Point, whole: Rect) -> "Camera":
        """The point under `at_px` stays there."""
        zoom = min(max(self.zoom * factor, min(self.fitting_zoom(whole), 0.5, self.zoom)), _LARGEST_ZOOM)
        (x, y), ratio = self.to_scene(*at_px), self.zoom / zoom
        return replace(self, x=x + (self.x - x) * ratio, y=y + (self.y - y) * ratio, zoom=zoom)

    def fitting_zoom(self, rect: Rect) -> float:
        across = max(self.width_px - _MARGIN_PX, 1) / max(rect[2] - rect[0], 1)
        return min(across, max(self.height_px - 2 * _MARGIN_PX, 1) / max(rect[3] - rect[1], 1))

    def framing(self, rect: Rect, least_zoom: float = 0, most_zoom: float = 1) -> "Camera":
        """All of `rect` if the zoom allows, and else its top."""
        zoom = max(min(self.fitting_zoom(rect), most_zoom), least_zoom)
        y = min((rect[1] + rect[3]) / 2, rect[1] + (self.height_px / 2 - _MARGIN_PX) / zoom)
        return replace(self, x=(rect[0] + rect[2]) / 2, y=y, zoom=zoom)

    def nudged_to(self, rect: Rect) -> "Camera":
        """Moved no more than it takes to show `rect`, or its top if it is too tall."""
        half_width = (self.width_px / 2 - 8) / self.zoom
        half_height = (self.height_px / 2 - _MARGIN_PX) / self.zoom
        y = min(max(self.y, rect[3] - half_height), rect[1] + half_height)
        return replace(self, x=_between(self.x, rect[2] - half_width, rect[0] + half_width), y=y)

    def filled_by(self, whole: Rect) -> "Camera":
        """Moved so as to show as little as it can of what lies beyond the graph."""
        half_width, half_height = self.width_px / 2 / self.zoom, self.height_px / 2 / self.zoom
        x = _between(self.x, whole[0] + half_width, whole[2] - half_width)
        return replace(self, x=x, y=_between(self.y, whole[1] + half_height, whole[3] - half_height))

    def near(self, whole: Rect) -> "Camera":
        """Never so far that the graph is lost."""
        slack_x, slack_y = 0.3 * self.width_px / self.zoom, 0.3 * self.height_px / self.zoom
        x = _between(self.x, whole[0] - slack_x, whole[2] + slack_x)
        return replace(self, x=x, y=_between(self.y, whole[1] - slack_y, whole[3] + slack_y))

    def towards(self, other: "Camera", share: float) -> "Camera":
        zoom = 1 / ((1 - share) / self.zoom + share / other.zoom)
        return replace(
            other, x=self.x + (other.x - self.x) * share, y=self.y + (other.y - self.y) * share, zoom=zoom
        )


def _between(value: float, low: float, high: float) -> float:
    return min(max(value, low), high) if low <= high else (low + high) / 2
