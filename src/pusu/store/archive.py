"""Writing and opening the zip. docs/model-file.md describes the format."""

from __future__ import annotations

import hashlib
import io
import json
import math
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pusu import __version__
from pusu.core import limits
from pusu.core.fitted import Fitted
from pusu.core.records import RECORDS
from pusu.errors import DataError, FileError, MissingFileError, ModelFileError
from pusu.io.atomic import atomic_write
from pusu.kernels.arrays import Array
from pusu.store.checking import check_whole
from pusu.store.codec import Builders, Decoder, Encoder, register_all_records

FORMAT_VERSION = 3
_MANIFEST = "manifest.json"
_CHECKSUMS = "checksums.json"
_WORTH_NARROWING = 1000  # numbers in an array


def check_model_path(path: str | os.PathLike[str]) -> None:
    """Refuse to put a model in place of other data, as `-o part*.csv` would in a shell."""
    target = Path(path)
    if target.suffix == ".pusu" or not target.is_file() or not target.stat().st_size:
        return
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(target) as archive:
        if {_MANIFEST, _CHECKSUMS} <= set(archive.namelist()):
            return
    raise FileError(
        f"cannot write {os.fspath(path)}: it exists, and is not a model. Give a name that ends in "
        ".pusu, or delete the file first."
    )


def save_fitted(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    """Write the model to a path, all or nothing."""
    check_model_path(path)
    with atomic_write(path) as stream:
        write_fitted(fitted, stream)


def write_fitted(fitted: Fitted, stream: BinaryIO) -> None:
    encoder = Encoder()
    header = {"format": "pusu", "format_version": FORMAT_VERSION, "written_by": __version__}
    manifest = json.dumps(header | {"model": encoder.encode(fitted)}, allow_nan=False).encode()
    size = len(manifest) + sum(array.nbytes for array in encoder.arrays)
    if size > 0.99 * limits.MAX_MODEL_BYTES or len(manifest) > limits.MAX_MANIFEST_BYTES:
        raise DataError(
            f"the model is past the limit of {limits.MAX_MODEL_BYTES >> 20:,} MB, or of "
            f"{limits.MAX_MANIFEST_BYTES >> 20:,} MB for its names and categories. Ignore the "
            "columns with most values."
        )
    checksums: dict[str, str] = {}
    with zipfile.ZipFile(stream, "w") as archive:

        def write(name: str, data: bytes, method: int = zipfile.ZIP_DEFLATED) -> None:
            checksums[name] = hashlib.sha256(data).hexdigest()
            # ZipInfo's fixed date makes equal models equal files.
            archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)

        write(_MANIFEST, manifest)
        for number, array in enumerate(encoder.arrays):
            buffer = io.BytesIO()
            np.lib.format.write_array(buffer, _narrowed(array), version=(1, 0), allow_pickle=False)
            # The long arrays are those of tokens, which take longer to inflate than all else does.
            method = zipfile.ZIP_STORED if array.ndim == 1 else zipfile.ZIP_DEFLATED
            write(f"{number}.npy", buffer.getvalue(), method)
        write(_CHECKSUMS, json.dumps(checksums).encode())


@np.errstate(all="ignore")
def _narrowed(array: Array) -> Array:
    """Return the array in the smallest type that holds it exactly. The manifest has its own."""
    array = np.ascontiguousarray(array)
    if array.dtype.kind not in "fi" or array.size < _WORTH_NARROWING:
        return array
    whole = np.min_scalar_type(int(min(max(array.max(), 0), 1 << 32)))
    for kind in (whole, np.dtype(np.float32)):
        if kind.itemsize < array.itemsize:
            # Most arrays that do not fit show it at once.
            parts = array.ravel()[:_WORTH_NARROWING], array
            if all(np.array_equal(part.astype(kind), part) for part in parts):
                return array.astype(kind)
    return array


def load_fitted(path: str | os.PathLike[str]) -> Fitted:
    name = os.fspath(path)
    try:
        stream = open(name, "rb")  # noqa: PTH123, SIM115
    except FileNotFoundError:
        raise MissingFileError(f"there is no model file {name}.") from None
    except OSError as error:
        raise FileError(f"cannot read {name}: {error.strerror}") from error
    with stream:
        return read_fitted(stream, name)


def read_fitted(stream: BinaryIO, name: str) -> Fitted:
    """Read and validate a model. Any flaw raises a `ModelFileError` that starts with `name`."""
    try:
        if stream.read(4) != b"PK\x03\x04":
            raise _foreign()
        with zipfile.ZipFile(stream) as archive:
            return _read(archive)
    except ModelFileError as error:
        raise ModelFileError(f"{name}: {error}") from None
    except Exception as error:  # altered bytes can trip zip, JSON or NumPy in any way
        cause = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise ModelFileError(
            f"{name}: the model file is damaged or cut short ({cause[:200]}). "
            "Copy it again, or train anew."
        ) from error


def _foreign() -> ModelFileError:
    return ModelFileError("this is not a pusu model file. `pusu train` writes one.")


def _read(archive: zipfile.ZipFile) -> Fitted:
    if _MANIFEST not in archive.namelist():
        raise _foreign()
    if sum(member.file_size for member in archive.infolist()) > limits.MAX_MODEL_BYTES:
        raise ModelFileError(
            f"it unpacks to more than the limit of {limits.MAX_MODEL_BYTES >> 20:,} MB."
        )
    manifest = _read_manifest(archive)
    checksums = json.loads(_unpack(archive, _CHECKSUMS))

    def checked(member: str) -> bytes:
        data = _unpack(archive, member)
        if hashlib.sha256(data).hexdigest() != checksums[member]:
            raise ValueError(f"{member} does not match its checksum")
        return data

    checked(_MANIFEST)
    if sorted(archive.namelist()) != sorted([*checksums, _CHECKSUMS]):
        raise ValueError("its members are not those that it lists")
    builders: Builders = RECORDS
    if manifest["format_version"] != FORMAT_VERSION:
        from pusu.store.upgrade import builders_for

        register_all_records()
        builders = builders_for(manifest["format_version"])
    decoder = Decoder(lambda number: _parse_array(checked(f"{number}.npy")), builders)
    return check_whole(decoder.decode(manifest["model"]))


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    """Inflate a member to no more than its stated size, whatever the member really holds."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    if name.endswith(".json") and member.file_size > limits.MAX_MANIFEST_BYTES:
        raise ModelFileError(
            f"its {name} is past the limit of {limits.MAX_MANIFEST_BYTES >> 20} MB."
        )
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _read_manifest(archive: zipfile.ZipFile) -> Any:
    manifest = json.loads(_unpack(archive, _MANIFEST))
    if not isinstance(manifest, dict) or manifest.get("format") != "pusu":
        raise _foreign()
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelFileError(
            f"it is in format version {manifest['format_version']}, from a newer pusu. This "
            f"release opens up to version {FORMAT_VERSION}. Upgrade pusu."
        )
    return manifest


def _parse_array(data: bytes) -> Array:
    """Parse a .npy member, which may hold only numbers or bytes, and no NaN."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    size = len(data) - stream.tell()
    if dtype.kind not in "bfiuS" or fortran or math.prod(shape) * dtype.itemsize != size:
        raise ValueError("an array is not of a plain type and its stated size")
    array = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape)
    if dtype.kind == "f" and np.isnan(array).any():
        raise ValueError("an array holds NaN")
    return array.astype(dtype.newbyteorder("="), copy=False)
