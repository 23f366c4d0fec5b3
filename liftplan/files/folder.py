"""A run's folder: replaced all at once or not at all, and never at the cost of a user's file."""

import errno
import json
import os
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.folders import files_under

FORMAT = 1
STORE = "liftplan-store"
MANIFEST = f"{STORE}/manifest.json"
_NO_LINKS = {errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EXDEV}


@dataclass(frozen=True)
class Staging:
    """Where a new run is written before anyone can see it."""

    store: Path  # what liftplan reads back; it stays where it is

    @property
    def public(self) -> Path:
        """What users read; it moves to the top of the folder."""
        return self.store / "public"


@contextmanager
def staged(folder: Path, names: Iterable[str]) -> Iterator[Staging]:
    """Publish what the block writes if it ends well. `names` are checked before it starts."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder to write the run into.")
    _refuse_foreign(folder, names)
    new_folders = [path for path in (folder / STORE, folder, *folder.parents) if not path.exists()]
    staging = Staging(folder.absolute() / STORE / f"run-{uuid.uuid4().hex[:12]}")
    (folder / STORE).mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        try:
            staging.public.mkdir(parents=True)
            yield staging
            _publish(folder, staging)
        except BaseException:
            if _manifest(folder).get("run") != staging.store.name:
                shutil.rmtree(staging.store, ignore_errors=True)
                with suppress(OSError):
                    if new_folders:
                        (folder / STORE / "lock").unlink()
                    for path in new_folders:
                        path.rmdir()
            raise


def stored(folder: Path) -> Path:
    """The store of the run in a folder, once every file of it is found intact."""
    if not (folder / MANIFEST).exists():
        raise InputError(
            f"{folder} holds no finished run: {MANIFEST} is missing. Name the folder that "
            "`liftplan run --out` wrote, and copy it whole if you move it."
        )
    manifest = _manifest(folder)
    if not manifest:
        raise InputError(f"{folder / MANIFEST} is damaged. Restore the folder, or run again.")
    store = folder / STORE / manifest["run"]
    for name, fingerprint in manifest["stored"].items():
        if not (store / name).is_file() or _fingerprint(store / name) != fingerprint:
            raise InputError(
                f"{store / name} is missing or damaged. Restore the folder, or run again."
            )
    return store.absolute()


def link_or_copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source.resolve())
    except OSError:
        shutil.copyfile(source, target)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / STORE / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or name another folder."
        ) from None
    with lock:
        yield


def _manifest(folder: Path) -> dict[str, Any]:
    """Empty where there is none that can be read."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        is_newer = manifest["format"] > FORMAT
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return {}
    if is_newer:
        raise InputError(
            f"{folder} holds a run in format {manifest['format']}, from a newer liftplan. This one "
            f"reads up to format {FORMAT}. Upgrade liftplan."
        )
    return manifest if {"run", "stored", "public"} <= manifest.keys() else {}


def _refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    ours = _manifest(folder).get("public", {})
    for name in sorted({*names, *ours}):
        path = folder / name
        if path.exists() and name not in ours:
            raise InputError(
                f"{path} was not written by liftplan, so it will not be replaced. Move it, or name "
                "another folder."
            )
        if path.exists() and (path.is_dir() or _fingerprint(path) != ours[name]):
            raise InputError(
                f"{path} was changed after liftplan wrote it, so it will not be replaced. Move or "
                "delete it, or name another folder."
            )


def _publish(folder: Path, staging: Staging) -> None:
    public = _fingerprints(staging.public)
    kept = _fingerprints(staging.store, leave_out=staging.public)
    manifest = {"format": FORMAT, "run": staging.store.name, "stored": kept, "public": public}
    (staging.public / STORE).mkdir()
    (staging.public / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    for path in files_under(staging.store):
        if os.access(path, os.W_OK):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
    _refuse_foreign(folder, public)

    obsolete = sorted(_manifest(folder).get("public", {}).keys() - public.keys())
    names = [*public, MANIFEST]
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
    try:
        _switch(folder, [*obsolete, *names], staging)
    except OSError as error:
        # A file system without links gets the renames alone, the manifest last.
        if error.errno not in _NO_LINKS:
            raise
    for name in obsolete:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            (folder / name).parent.rmdir()
    for name in names:
        (staging.public / name).replace(folder / name)
    shutil.rmtree(staging.public)
    (folder / STORE / "current").unlink(missing_ok=True)
    for leftover in (folder / STORE).glob("run-*"):
        if leftover.name != staging.store.name:
            shutil.rmtree(leftover, ignore_errors=True)


def _switch(folder: Path, names: list[str], staging: Staging) -> None:
    """Make every name show the new run in one step.

    No call replaces several files at once. So each name first becomes a link through `current`,
    which leads to what the name held already, and then `current` alone is turned to the new run.
    """
    current = folder / STORE / "current"
    before = folder / STORE / f"{staging.store.name}-before"

    def point(path: Path, target: Path) -> None:
        link = staging.store / "link"
        relative = os.path.relpath(target.absolute(), path.absolute().parent)
        link.symlink_to(relative, target_is_directory=path == current)
        link.replace(path)

    for name in names:
        if (folder / name).exists():
            link_or_copy(folder / name, before / name)
    if current.is_dir() and not current.is_symlink():
        shutil.rmtree(current)  # A copy of an interrupted folder turns the link into this.
    point(current, before)
    for name in names:
        point(folder / name, current / name)
    point(current, staging.public)


def _fingerprints(folder: Path, leave_out: Path | None = None) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): _fingerprint(path)
        for path in files_under(folder)
        if leave_out not in path.parents
    }


def _fingerprint(path: Path) -> str:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
        return f"{file.tell()}:{checksum:08x}"
