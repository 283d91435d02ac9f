"""Writing MATLAB version 5 files, as "MAT-File Format" by MathWorks specifies them.

`scipy.io.savemat` stores text as UTF-8 with its length in characters, which Octave truncates to
that many bytes. This stores text beyond ASCII as UTF-16, as MATLAB does.
"""

import struct
import zlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

_HEADER = b"MATLAB 5.0 MAT-file, written by natstim".ljust(116) + bytes(8) + b"\0\1IM"
_INT8, _INT32, _UINT32, _MATRIX, _COMPRESSED, _UTF8, _UTF16, _UTF32 = 1, 5, 6, 14, 15, 16, 17, 18
_CELL_CLASS, _STRUCT_CLASS, _CHAR_CLASS = 1, 2, 4
_LOGICAL_FLAG = 0x200
_NUMERIC_TYPES = {"f8": (6, 9), "f4": (7, 7), "i8": (14, 12), "b1": (9 | _LOGICAL_FLAG, 2)}
"""The array class and the data type of each NumPy type."""
_FIELD_NAME_BYTES = 64


def write_mat_file(path: Path, variables: Mapping[str, Any], compress: bool = False) -> None:
    """A mapping becomes a struct, an object array a cell array, and a vector a column."""
    with path.open("wb") as file:
        file.write(_HEADER)
        for name, value in variables.items():
            encoded = _encode_value(value, name)
            if compress:
                encoded = zlib.compress(encoded, 1)
                file.write(struct.pack("<II", _COMPRESSED, len(encoded)))
            file.write(encoded)


def _encode_value(value: Any, name: str = "") -> bytes:
    if isinstance(value, str):
        return _encode_string(value, name)
    if isinstance(value, Mapping):
        names = b"".join(key.encode("ascii").ljust(_FIELD_NAME_BYTES, b"\0") for key in value)
        name_length = struct.pack("<HHi", _INT32, 4, _FIELD_NAME_BYTES)
        fields = map(_encode_value, value.values())
        return _encode_matrix(
            _STRUCT_CLASS, (1, 1), name, name_length, _encode_element(_INT8, names), *fields
        )
    array = np.asarray(value)
    if array.dtype.kind == "U":
        width = max(map(len, array.flat), default=0)
        characters = np.array([list(text.ljust(width)) for text in array.flat], "U1")
        characters = characters.reshape(*array.shape, width)
        return _encode_characters("".join(characters.ravel("F")), characters.shape, name)
    shape = (*array.shape, 1, 1)[: max(2, array.ndim)]
    if array.dtype.kind == "O":
        return _encode_matrix(_CELL_CLASS, shape, name, *map(_encode_value, array.ravel("F")))
    type_code = "i8" if array.dtype.kind in "iu" else array.dtype.str[1:]
    array_class, data_type = _NUMERIC_TYPES[type_code]
    data = array.astype(f"<{type_code}", copy=False).tobytes("F")
    return _encode_matrix(array_class, shape, name, _encode_element(data_type, data))


@lru_cache(1024)
def _encode_string(text: str, name: str) -> bytes:
    return _encode_characters(text, (int(bool(text)), len(text)), name)


def _encode_characters(text: str, shape: tuple[int, ...], name: str) -> bytes:
    """One code unit for each character, so that every reader agrees on `shape`."""
    if text.isascii():
        data_type, encoding = _UTF8, "ascii"
    elif max(text) <= "\uffff":
        data_type, encoding = _UTF16, "utf-16-le"
    else:
        data_type, encoding = _UTF32, "utf-32-le"
    data = _encode_element(data_type, text.encode(encoding, "replace"))
    return _encode_matrix(_CHAR_CLASS, shape, name, data)


def _encode_matrix(array_class: int, shape: tuple[int, ...], name: str, *content: bytes) -> bytes:
    header = (
        _encode_element(_UINT32, struct.pack("<II", array_class, 0)),
        _encode_element(_INT32, struct.pack(f"<{len(shape)}i", *shape)),
        _encode_element(_INT8, name.encode("ascii")),
    )
    return _encode_element(_MATRIX, b"".join((*header, *content)))


def _encode_element(data_type: int, data: bytes) -> bytes:
    return b"".join((struct.pack("<II", data_type, len(data)), data, bytes(-len(data) % 8)))
