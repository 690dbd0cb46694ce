"""The stored data that one method needs: its weights, and its delegates' blobs."""

from collections import defaultdict

from etstudio.analysis.size.pieces import Store, size_of
from etstudio.model.profile import Method, Profile


class Weights:
    def __init__(self, profile: Profile, method: Method) -> None:
        size = size_of(profile)
        assert size is not None
        # An entry that no method names is looked up by a backend whose blob cannot be read.
        self.items = [
            piece
            for piece in size.pieces
            if piece.store and (method.name in piece.methods if piece.readers else method.partitions)
        ]
        self.nbytes = sum(piece.nbytes for piece in self.items)

    def by_module(self) -> dict[str, int]:
        """Each module's own bytes, without its children's; "" holds those of no known module too."""
        sizes: dict[str, int] = defaultdict(int)
        for piece in self.items:
            sizes[piece.module] += piece.nbytes
        return dict(sizes)

    def by_store(self) -> dict[Store, int]:
        return {store: sum(item.nbytes for item in self.items if item.store == store) for store in Store}
