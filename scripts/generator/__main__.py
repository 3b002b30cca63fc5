"""The program behind scripts/generate."""

import sys

from generator import frozen_abi, header, outputs


def main(option: str | None = None) -> str | None:
    """Returns what went wrong, if anything did."""
    declarations = header.read_declarations()
    if option == "--unfrozen":
        print(frozen_abi.unfrozen(declarations), end="")
        return None
    stale = outputs.stale_files(declarations)
    if option == "--check" and stale:
        return f"error: out of date, so run scripts/generate: {', '.join(stale)}"
    for name, text in stale.items():
        (header.ROOT / name).write_text(text)
    return None


try:
    sys.exit(main(*sys.argv[1:]))
except header.HeaderError as error:
    sys.exit(f"error: {error}")
