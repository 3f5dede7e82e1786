"""Pick elements out of an ordinary DICOM header, several times as fast as pydicom parses it.

Anything unusual is left to pydicom: no preamble, big-endian or deflated data, or a long header.
"""

import struct
from collections.abc import Container

from foldproof.data.modalities.dicom.files import START_SIZE

_TRANSFER_SYNTAX = 0x0002_0010
_IMPLICIT = b"1.2.840.10008.1.2"
# Explicit little-endian, and the syntaxes that differ from it only by compressing the pixels.
_EXPLICIT = b"1.2.840.10008.1.2.1"
_COMPRESSED = (b"1.2.840.10008.1.2.4.", b"1.2.840.10008.1.2.5")
_DELIMITER_GROUP = 0xFFFE
_END_OF_SEQUENCE = 0xFFFE_E0DD
_UNDEFINED_LENGTH = 0xFFFF_FFFF
_LONG_TYPES = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_read_element = struct.Struct("<HH2sH").unpack_from
_read_length = struct.Struct("<I").unpack_from


def skim(start: bytes, tags: Container[int], last_tag: int) -> dict[int, bytes] | None:
    """Return the values of `tags` outside all sequences, or None if pydicom has to read them."""
    if start[START_SIZE - 4 : START_SIZE] != b"DICM":
        return None
    values: dict[int, bytes] = {}
    position, depth, syntax = START_SIZE, 0, b""
    while position + 12 <= len(start):
        group, element, kind, length = _read_element(start, position)
        tag = group << 16 | element
        if tag > last_tag and not depth:
            is_usual = syntax in (_IMPLICIT, _EXPLICIT) or syntax.startswith(_COMPRESSED)
            return values if is_usual and last_tag in values else None
        position += 8
        if group == _DELIMITER_GROUP or (syntax == _IMPLICIT and group != 2):
            [length] = _read_length(start, position - 4)
        elif kind in _LONG_TYPES:
            [length] = _read_length(start, position)
            position += 4
        elif not (kind.isalpha() and kind.isupper()):
            return None
        if length == _UNDEFINED_LENGTH:
            # This starts a sequence, or an item of one.
            depth += group != _DELIMITER_GROUP
            continue
        if tag == _END_OF_SEQUENCE:
            depth -= 1
        elif tag == _TRANSFER_SYNTAX:
            syntax = start[position : position + length].rstrip(b"\0 ")
        elif tag in tags and not depth:
            values[tag] = start[position : position + length]
        position += length
    return None
