"""The `cambio` command's first step. It is outside the package, to catch Ctrl-C while that is being imported."""

import sys


def main() -> None:
    try:
        from cambio_env.cli import main as run
    except KeyboardInterrupt:
        sys.exit(130)
    run()
