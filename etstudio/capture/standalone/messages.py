"""How these scripts speak to etstudio. Needs Python 3.10 and no etstudio."""

import json


class Refusal(Exception):
    """What was asked cannot be done. The user sees the message alone, with no log."""


def tell(**message: object) -> None:
    print("@etstudio " + json.dumps(message), flush=True)


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__).rstrip(".")
