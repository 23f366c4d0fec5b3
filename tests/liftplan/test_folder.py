"""A run's folder holds the old run or the new one, whole, whatever happens."""

import errno
import itertools
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import liftplan
from liftplan.files.folder import MANIFEST, staged, stored

OLD = {"targets.csv": "old", "summary.json": "old", "by_offer/a.csv": "old"}
NEW = {"targets.csv": "new", "summary.json": "new", "targets.xlsx": "new"}


def publish(folder, files):
    with staged(folder, files) as staging:
        (staging.store / "plan.json").write_text(files["targets.csv"])
        for name, text in files.items():
            (staging.public / name).parent.mkdir(exist_ok=True)
            (staging.public / name).write_text(text)


def visible(folder):
    found = {name: (folder / name).read_text() for name in OLD | NEW if (folder / name).exists()}
    if found:
        assert (stored(folder) / "plan.json").read_text() == found["targets.csv"]
    return found


def die():
    os._exit(9)


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupt():
    raise KeyboardInterrupt


def publish_and_fail(folder, step, fail):
    """In a child process, fail just before that call to the file system. False if none came."""
    if (child := os.fork()) == 0:
        calls = itertools.count()

        def watch(event, arguments):
            if event.startswith(("os.", "open", "shutil.")) and next(calls) == step:
                fail()

        try:
            sys.addaudithook(watch)
            publish(folder, NEW)
        finally:
            os._exit(0 if next(calls) <= step else 1)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process")
@pytest.mark.parametrize(
    ("before", "fail"), [(OLD, die), ({}, die), (OLD, fill_the_disk), (OLD, interrupt)]
)
def test_a_failure_at_any_step_leaves_one_whole_run(tmp_path, before, fail):
    seen = []
    for step in itertools.count():
        folder = tmp_path / str(step)
        folder.mkdir()
        (folder / "notes.txt").write_text("mine")
        if before:
            publish(folder, before)
        failed = publish_and_fail(folder, step, fail)
        seen.append(visible(folder))
        assert seen[-1] in (before, NEW), step
        publish(folder, OLD)
        assert visible(folder) == OLD
        assert (folder / "notes.txt").read_text() == "mine"
        assert len(list(folder.glob("liftplan-store/run-*"))) == 1
        if not failed:
            break
    assert before in seen
    assert seen[-1] == NEW


def test_a_finished_folder_holds_plain_files(tmp_path):
    publish(tmp_path, OLD)
    publish(tmp_path, NEW)
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
    assert not (tmp_path / "by_offer").exists()


def test_a_file_system_without_links_still_gets_the_run(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    monkeypatch.setattr(Path, "hardlink_to", refuse)
    publish(tmp_path, OLD)
    publish(tmp_path, NEW)
    assert visible(tmp_path) == NEW


def test_a_second_run_into_a_busy_folder_is_refused(tmp_path):
    with staged(tmp_path, []) as staging:
        with pytest.raises(liftplan.InputError, match="Another run"):
            publish(tmp_path, NEW)
        (staging.public / "targets.csv").write_text("first")
    assert (tmp_path / "targets.csv").read_text() == "first"


def test_a_file_of_the_users_is_never_replaced(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(liftplan.InputError, match="not written by liftplan"):
        publish(tmp_path, NEW)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_an_edited_target_list_is_never_replaced(tmp_path):
    publish(tmp_path, OLD)
    (tmp_path / "targets.csv").write_text("OLD")
    with pytest.raises(liftplan.InputError, match="was changed"):
        publish(tmp_path, NEW)
    assert (tmp_path / "targets.csv").read_text() == "OLD"


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(KeyError):
        publish(tmp_path / "a" / "b", {})
    assert not list(tmp_path.iterdir())


def test_damaged_and_newer_runs_are_refused_by_name(tmp_path):
    publish(folder := tmp_path / "run", OLD)
    shutil.copytree(folder, newer := tmp_path / "newer")
    (stored(folder) / "plan.json").write_text("olD")
    with pytest.raises(liftplan.InputError, match=r"plan\.json is missing or damaged"):
        liftplan.load_run(folder)
    (newer / MANIFEST).write_text(json.dumps({"format": 2}))
    with pytest.raises(liftplan.InputError, match="format 2, from a newer liftplan"):
        liftplan.load_run(newer)
