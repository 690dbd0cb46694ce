"""The packed app's entry point."""

import multiprocessing
import sys

if __name__ == "__main__":
    multiprocessing.freeze_support()  # A worker is this same program, and never returns from here.

    from etstudio.cli import main

    sys.exit(main())
