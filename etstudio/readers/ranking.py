"""The ranking.json that `tune` leaves beside its variants: their order, their failures and the limit."""

import json
from typing import Annotated

import msgspec

from etstudio.readers import limits
from etstudio.readers.flatbuffer import Buffer
from etstudio.util.errors import FormatError

RANKING_NAME = "ranking.json"


class SavedRow(msgspec.Struct, frozen=True):
    label: str
    reason: str | None = None


class SavedWarning(msgspec.Struct, frozen=True):
    code: str
    message: str


class SavedRanking(msgspec.Struct, frozen=True):
    profiles: list[SavedRow]
    min_cosine: Annotated[float, msgspec.Meta(ge=-1, le=1)] | None = None
    warnings: list[SavedWarning] = []


def read_ranking(data: Buffer) -> SavedRanking:
    limits.enforce(len(data), limits.RANKING_BYTES, "bytes in a ranking")
    try:
        saved = msgspec.convert(json.loads(bytes(data)), SavedRanking)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"the ranking is damaged ({error}). Remove it.") from error
    limits.enforce(len(saved.profiles), limits.RANKED_PROFILES, "profiles in a ranking")
    limits.enforce_names(
        (text for row in saved.profiles for text in (row.label, row.reason or "")),
        (warning.message for warning in saved.warnings),
    )
    return saved
