"""Parquet files, and folders of them partitioned as `year=2020/`."""

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import fs
lazy from pyarrow import dataset

from timecut.arrays import Ints
from timecut.errors import InputError
from timecut.reading.cells import Column
from timecut.reading.saved import LABELS, Saved, leaves, numbered, side_by_side, to_columns


def open_parquet(filesystem: Any, path: str, name: str) -> Saved:

    found = dataset.dataset(path, filesystem=filesystem, format="parquet", partitioning="hive")
    if not found.files:
        raise InputError(f"{name}: the folder holds no Parquet file. Give the path of a file, or of a folder of them.")
    is_folder = found.files != [path]
    if is_folder and filesystem.get_file_info(f"{path.rstrip('/')}/_delta_log").type == fs.FileType.Directory:
        raise InputError(f"{name}: a Delta table's folder also holds its deleted rows. Export the table to Parquet.")
    # A column may be missing from the older files, or empty and untyped in some.
    schemas = [_without_dictionaries(part.physical_schema) for part in found.get_fragments()]
    stored = pa.unify_schemas(schemas, promote_options="permissive")
    # A folder's name is text: zip=02134 keeps its zero.
    folders = pa.schema([(key, pa.string()) for key in found.schema.names if key not in stored.names])
    paths = list(leaves([*stored, *folders]))

    def read(positions: Sequence[int], text: Collection[int]) -> tuple[list[Column], Ints]:
        keep_spelling = {paths[at][0] for at in text}
        labels = {field.name for field in stored if _is_text(field.type)} - keep_spelling
        fields = [field.with_type(LABELS) if field.name in labels else field for field in stored]
        parts = dataset.dataset(
            path,
            pa.schema([*fields, *folders]),
            dataset.ParquetFileFormat(dictionary_columns=labels),
            filesystem,
            dataset.partitioning(folders, flavor="hive") if is_folder else None,
        )

        def column(at: int) -> Column:
            return to_columns([parts.to_table({"values": pc.field(*paths[at])}, batch_size=1 << 20)["values"]])[0]

        return side_by_side(column, positions), numbered(parts.count_rows())

    return Saved([".".join(path) for path in paths], read)


def _is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _without_dictionaries(schema: Any) -> Any:
    return pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field for field in schema
    )
