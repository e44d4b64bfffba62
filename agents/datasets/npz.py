"""Writing transitions as a compressed `.npz` file in parts. `np.savez` needs them all at once."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from uno_env.support.arrays import Array

from ..models.views import in_view
from ..records.arrays import Transitions
from ..support.storage import Formats
from .writer import FileKind, Part

# The files are for NumPy to read, so a format has no reader here.
FORMATS: Formats[None] = Formats({1: None})
_BYTES_A_ROW = 300


def arrays_part(arrays: Transitions, most: int, games: int) -> Part:
    """Return at most `most` compact transitions as a part. An episode that is cut is truncated."""
    first = Transitions(*(each[:most] for each in arrays))
    first.truncated[-1:] |= ~first.terminated[-1:]
    content = io.BytesIO()
    with _new_archive(content) as archive:
        for name, array in first._asdict().items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)
    return Part(content.getvalue(), len(first.actions), games)


def npz_file(rows: int, view: str, about: Mapping[str, Any]) -> FileKind:
    """Return the kind of file that holds `rows` transitions in a view, with `about` as comment."""

    def join(parts: Sequence[Path], file: BinaryIO) -> Iterator[None]:
        with _new_archive(file) as archive:
            archive.comment = json.dumps({**FORMATS.stamp(), **about}).encode()
            for name in Transitions._fields:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                    for part in parts:
                        array = _read(part, name, view)
                        if part is parts[0]:
                            header = np.lib.format.header_data_from_array_1_0(array)
                            header["shape"] = (rows, *array.shape[1:])
                            np.lib.format.write_array_header_1_0(entry, header)
                        entry.write(array.tobytes())
                        if name == "observations":  # which take most of the time
                            yield

    return FileKind(join, _BYTES_A_ROW)


def _new_archive(file: BinaryIO) -> zipfile.ZipFile:
    # The higher levels take several times as long.
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)


def _read(part: Path, name: str, view: str) -> Array:
    """Return one array of a part, converted to the view."""
    with part.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
        array: Array = arrays[name]
        if name == "observations":
            return in_view(view, array, arrays["masks"]).observations
        if view != "canonical" or name not in ("masks", "actions"):
            return array
        _, masks, action_ids = in_view(view, arrays["observations"], arrays["masks"])
        return masks if name == "masks" else np.argmax(action_ids == array[:, None], axis=1)
