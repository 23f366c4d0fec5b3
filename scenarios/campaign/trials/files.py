"""Open the file of one trial and find the spec's columns in it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from scenarios.campaign.data_spec import Data, Source
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.tables.bounds import MAX_FEATURES
from scenarios.campaign.tables.cells import Block
from scenarios.campaign.tables.sources import notation_of, open_table
from scenarios.campaign.tables.spelling import name_key


@dataclass(frozen=True)
class Wanted:
    """Columns by name, each with the key of the spec that asks for it."""

    required: Mapping[str, str]
    optional: Mapping[str, str]
    unused: bool = False  # also all that are not required, under their own names


@dataclass(frozen=True)
class TrialFile:
    block: Block  # the spec's columns, under the spec's names
    unused: Block

    @classmethod
    def open(
        cls, source: Source, data: Data, role: str, wanted: Wanted, problems: Problems
    ) -> TrialFile:
        """Absent columns go to `problems`, so that the others can still be checked."""
        table = open_table(source, data, role, wanted.required)
        positions = table.find(wanted.required, problems)
        for name in wanted.optional:
            if (place := table.position(name)) is not None:
                positions[name] = place
        taken = {name_key(name) for name in (*wanted.required, data.id or "", "")}
        unused = {
            name: place
            for place, name in enumerate(table.header[:MAX_FEATURES] if wanted.unused else [])
            if name_key(name) not in taken
        }
        block = table.read(positions | unused or {"": 0}).written_in(notation_of(table, data))
        if not len(block):
            raise InputError(table.no_rows)
        used, others = (block.table.select(list(names)) for names in (positions, unused))
        return cls(replace(block, table=used), replace(block, table=others))
