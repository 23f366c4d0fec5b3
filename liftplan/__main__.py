"""The process behind `liftplan` and `python -m liftplan`."""

import atexit
import gc

from liftplan.cli import main


def start() -> None:
    # Searching imported modules for garbage, then and at exit, takes a third of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main()


if __name__ == "__main__":
    start()
