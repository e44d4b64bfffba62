"""Copying players' files into the parcel: the folder that Ray sends to every node."""

import dataclasses
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ...players.spec import Spec
from ...support.run_files import code_file, code_files, run_of
from ..entrants import Entrant

# Ray limits the size of the whole parcel, so a larger data file must be on the nodes already.
_LARGEST_DATA = 50 * 2**20


def pack(entrant: Entrant, parcel: Path, number: int) -> Entrant:
    """Copy a player's code, checkpoint and data into `parcel`, which is a worker's current folder.

    `number` names the player's subfolder. Returns the entrant with the paths that a worker loads.
    """
    if entrant.source is None or entrant.is_object:
        return entrant
    files, target = [*filter(_is_small_file, entrant.info.files)], parcel / f"player-{number}"
    module = Spec.parse(entrant.spec).module
    # Files that the player opens or imports from the current folder keep their relative paths.
    _copy((file for file in files if module or file.suffix != ".py"), Path.cwd(), parcel)
    if module:
        return dataclasses.replace(entrant, source=None)
    place = target / entrant.source.name
    if entrant.weights is None:
        source = entrant.source.resolve()
        # Its modules may lie in a package above it, or in a folder that it puts on the path.
        modules = [file for file in files if file.suffix == ".py" and file.anchor == source.anchor]
        folders = {file.parent for file in (source, *modules)}
        root = Path(os.path.commonpath([*folders]))
        _copy((file for file in files if not folders.isdisjoint(file.parents)), root, target)
        place = target / source.relative_to(root)
    elif entrant.model_code == code_file(entrant.source):  # and not inside the checkpoint
        from ...models.checkpoint import read_tensors

        code, run = read_tensors(entrant.source).metadata["code"], run_of(entrant.source)
        if "files" not in code:  # a run begun in format 1 has no copy of its model's modules
            _copy(files, Path(code["folder"]), target)
            _copy(files, run.resolve(), target)
        _copy(code_files(entrant.source), run, target)
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(entrant.source, place)
    entrant.check_unchanged(place)
    place = place.relative_to(parcel)
    return dataclasses.replace(entrant, spec=entrant.spec_at(place.as_posix()), source=place)


def _is_small_file(file: Path) -> bool:
    return file.is_file() and file.stat().st_size <= _LARGEST_DATA


def _copy(files: Iterable[Path], folder: Path, target: Path) -> None:
    """Copy those of `files` that lie under `folder` to the same relative paths under `target`.

    Hidden files other than Python modules are skipped, since they often hold credentials.
    """
    for file in files:
        if file.is_relative_to(folder):
            name = file.relative_to(folder)
            if file.suffix == ".py" or not any(part.startswith(".") for part in name.parts):
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target / name)
