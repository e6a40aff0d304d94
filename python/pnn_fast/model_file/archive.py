"""The zip: a manifest and .npy members, whose sizes are checked before memory is taken."""

import hashlib
import json
import math
import os
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from pnn_fast._pnn_fast import __version__
from pnn_fast.model_file.codec import ARRAY_KINDS, Arrays
from pnn_fast.model_file.errors import ModelFileError, require

MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 32_000_000
MAX_ARRAY_BYTES = 8_000_000_000
MAX_COMPRESSION = 100
"""Members are written uncompressed, so only a file that was zipped again can come near this."""

_FOREIGN = "it is not a pnn_fast model file, or it was cut off"


def manifest_text(manifest: dict[str, Any], arrays: Arrays) -> bytes:
    """The manifest, with each array's digest. A model too large to load is refused here."""
    digests = {name: _digest(array) for name, array in arrays.items()}
    whole = manifest | {"pnn_fast": __version__, "sha256": digests}
    text = json.dumps(whole, allow_nan=False).encode()
    _check_sizes(len(text), sum(array.nbytes for array in arrays.values()))
    return text


def write(file: str | os.PathLike[str] | IO[bytes], manifest: bytes, arrays: Arrays) -> None:
    # A bare ZipInfo has a fixed date, so one model always gives the same bytes.
    with ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(MANIFEST), manifest)
        for name, array in arrays.items():
            with archive.open(ZipInfo(name), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read(file: IO[bytes], newest_format: int) -> tuple[dict[str, Any], Arrays]:
    """The manifest, and the arrays by name."""
    packed_size = file.seek(0, os.SEEK_END)
    try:
        archive = ZipFile(file)
    except BadZipFile:
        raise ModelFileError(_FOREIGN) from None
    with archive:
        require(MANIFEST in archive.namelist(), _FOREIGN)
        _check_members(archive, packed_size)
        with archive.open(MANIFEST) as member:
            # Without a size, `read` unpacks everything before it looks at the declared one.
            manifest = json.loads(member.read(archive.getinfo(MANIFEST).file_size))
        require(isinstance(manifest, dict) and {"format", "pnn_fast"} <= manifest.keys(), _FOREIGN)
        require(
            manifest["format"] in range(1, newest_format + 1),
            f"it has format {manifest['format']!r}, and the newest that this version reads is "
            f"{newest_format}. Upgrade pnn-fast",
        )
        digests = manifest["sha256"]
        odd = sorted({MANIFEST, *digests}.symmetric_difference(archive.namelist()))
        require(not odd, f"its members and its manifest disagree about {odd}")
        return manifest, {name: _array(archive, name, digest) for name, digest in digests.items()}


def _check_members(archive: ZipFile, packed_size: int) -> None:
    members = archive.infolist()
    unpacked_size = sum(member.file_size for member in members)
    manifest_size = archive.getinfo(MANIFEST).file_size
    _check_sizes(manifest_size, unpacked_size - manifest_size)
    require(
        unpacked_size <= MAX_COMPRESSION * packed_size,
        f"it unpacks to {unpacked_size:,} bytes, over {MAX_COMPRESSION} times its size",
    )
    # Python cannot bound the output of the other methods.
    methods = {member.compress_type for member in members}
    require(methods <= {ZIP_STORED, ZIP_DEFLATED}, "it is compressed by an unsupported method")


def _check_sizes(manifest: int, arrays: int) -> None:
    for part, size, limit in (
        ("text", manifest, MAX_MANIFEST_BYTES),
        ("arrays", arrays, MAX_ARRAY_BYTES),
    ):
        require(size <= limit, f"it has {size:,} bytes of {part}, and the limit is {limit:,}")


def _array(archive: ZipFile, name: str, digest: str) -> NDArray[Any]:
    with archive.open(name) as member:
        require(member.read(npy.MAGIC_LEN) == npy.magic(1, 0), f"{name} is not a plain array")
        shape, _, dtype = npy.read_array_header_1_0(member)
        require(dtype.kind in ARRAY_KINDS and dtype.itemsize, f"{name} is not a plain array")
        size = archive.getinfo(name).file_size - member.tell()
        require(math.prod(shape) * dtype.itemsize == size, f"{name} is not of its declared size")
        # An empty array's other side costs no bytes here, but would in what is computed from it.
        require(len(shape) <= 2 and (size or sum(shape) <= 10**6), f"{name} has shape {shape}")
        member.seek(0)
        array = npy.read_array(member, allow_pickle=False)
    require(_digest(array) == digest, f"{name} has changed since it was saved")
    return array


def _digest(array: NDArray[Any]) -> str:
    return hashlib.sha256(array.ravel().view(np.uint8).data).hexdigest()
