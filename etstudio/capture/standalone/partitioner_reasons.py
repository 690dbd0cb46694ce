"""Keeps what partitioners log of the nodes that they refuse. Needs Python 3.10 and no etstudio."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

_LOGGERS = ("executorch.backends.xnnpack.partition", "executorch.backends.arm.tosa.partitioner")
_LONGEST_REASON = 300


class Reasons(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.of_node: dict[str, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        node, reason = getattr(record.msg, "node", None), getattr(record.msg, "reason", "")
        if node is not None:
            self.of_node.setdefault(node.name, str(reason)[:_LONGEST_REASON])
        elif record.levelno >= logging.WARNING:
            logging.getLogger().handle(record)
        else:
            self.of_node |= _table_rows(record.getMessage())


def _table_rows(text: str) -> dict[str, str]:
    """Arm's partitioner draws a table whose cells wrap: the node's name comes first, and the reason last."""
    found = {}
    for row in text.partition("╞")[2].split("├"):
        cells = [line.split("│")[1:-1] for line in row.splitlines() if line.startswith("│")]
        if cells:
            reason = " ".join(own[-1].strip() for own in cells).strip()
            found["".join(own[0].strip() for own in cells)] = reason[:_LONGEST_REASON]
    return found


@contextmanager
def partitioner_reasons() -> Iterator[dict[str, str]]:
    """By the name of the node, filled while the block runs."""
    reasons, loggers = Reasons(), [logging.getLogger(name) for name in _LOGGERS]
    for logger in loggers:
        logger.setLevel(logging.DEBUG)
        logger.addHandler(reasons)
        logger.propagate = False  # The user's log would get a line for each node.
    try:
        yield reasons.of_node
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
            logger.removeHandler(reasons)
            logger.propagate = True
