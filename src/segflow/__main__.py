"""Run the command as ``python -m segflow``."""

from segflow.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
