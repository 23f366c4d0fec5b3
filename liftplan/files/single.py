"""One new file, written whole or not at all."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from liftplan.files.exports import APOSTROPHES, write_parquet
from liftplan.files.writers import AnyTable, CsvWriter, ParquetWriter, Writer, XlsxWriter
from scenarios.campaign.errors import InputError

_WRITERS: dict[str, Callable[[Path], Writer]] = {
    ".csv": CsvWriter,
    ".parquet": ParquetWriter,
    ".xlsx": lambda path: XlsxWriter(path, rows=0),
}


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the name only if the block ends well."""
    if path.exists():
        raise InputError(f"{path} already exists, and is left as it is. Delete it or name another.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".liftplan-") as folder:
        yield (draft := Path(folder) / path.name)
        draft.rename(path)


def save_table(path: Path, tables: Callable[[], Iterable[AnyTable]]) -> list[str]:
    """In the form that the suffix names. Returns warnings."""
    if (make_writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: name a file that ends in {', '.join(_WRITERS)}.")
    with new_file(path) as draft:
        with make_writer(draft) as writer:
            for table in tables():
                writer.write(table)
        if not (isinstance(writer, CsvWriter) and writer.changed):
            return []
        with new_file(exact := path.with_suffix(".parquet")) as exact_draft:
            write_parquet(exact_draft, tables())
    return [APOSTROPHES.format(csv=path.name, parquet=exact.name)]
