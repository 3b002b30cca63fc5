"""Lets `python -m gpucore` stand for the `gpucore` command."""

import sys

from gpucore.command import main

if __name__ == "__main__":
    sys.exit(main())
