"""The files of a folder, all of them or an error."""

from pathlib import Path


def files_under(folder: Path) -> list[Path]:
    """At any depth. `Path.rglob` would leave out, in silence, a folder that it can't read."""

    def fail(error: OSError) -> None:
        raise error

    return sorted(root / name for root, _, names in folder.walk(on_error=fail) for name in names)
