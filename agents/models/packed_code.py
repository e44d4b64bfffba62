"""A user's code inside a checkpoint, so that a model outside any run is a single file.

The code is a ZIP archive of the `model.py` and `code/` that a run would hold, stored as a tensor of
bytes. It is unpacked into uno-env's cache, where the user can read it before trusting it.
"""

import contextlib
import hashlib
import io
import tempfile
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from uno_env import UnoError
from uno_env.support.jit_cache import cache_folder

from ..support.run_files import CODE_FILE

if TYPE_CHECKING:
    from .stored_code import StoredCode

CODE_TENSOR = "code:zip"


def pack_code(code: "StoredCode") -> bytes:
    """Return the code as a ZIP archive. It holds no dates, so equal code gives equal bytes."""
    content = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as archive:
        code.write(Path(folder))
        for path in sorted(Path(folder).rglob("*")):
            name = path.relative_to(folder).as_posix()
            if path.is_dir():
                archive.writestr(zipfile.ZipInfo(f"{name}/"), b"")
            else:
                archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
    return content.getvalue()


def unpacked_code(checkpoint: Path) -> Path | None:
    """Unpack the code in a checkpoint without running it, and return the path of its `model.py`.

    Returns None for any file that holds no code. The folder is named by the code's hash.
    """
    import safetensors  # here, since a light install lacks it

    try:
        with safetensors.safe_open(checkpoint, "np") as file:
            content = file.get_tensor(CODE_TENSOR).tobytes()
    except (OSError, safetensors.SafetensorError):
        return None
    cache = cache_folder() or Path(tempfile.mkdtemp(prefix="uno-code-"))
    folder = cache / f"model-{hashlib.sha256(content).hexdigest()[:32]}"
    try:
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=cache) as partial:
                zipfile.ZipFile(io.BytesIO(content)).extractall(Path(partial, folder.name))
                with contextlib.suppress(OSError):  # another process has unpacked it meanwhile
                    Path(partial, folder.name).rename(folder)
    except (OSError, zipfile.BadZipFile) as error:
        raise UnoError(
            f"Cannot unpack the code in {checkpoint} to {folder}: {error}. Make room on that disk, "
            "or copy the file again."
        ) from None
    return folder / CODE_FILE
