"""A profiler for ExecuTorch models. What is named here is public; every submodule is private."""

from etstudio.api import Comparison, Profile, Ranking, compare, load, rank
from etstudio.util.errors import InputError
from etstudio.version import __version__

__all__ = ["Comparison", "InputError", "Profile", "Ranking", "__version__", "compare", "load", "rank"]
