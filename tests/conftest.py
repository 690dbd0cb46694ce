import os

from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = os.environ.get("ETSTUDIO_TEST_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
