"""A file's bytes, and its text in whatever encoding it was saved."""

from pathlib import Path

import chardet

from secateur.common.errors import InputError

MAX_BYTES = 64 << 20
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)


def read_text(path: Path) -> str:
    return text_of(path, read_bytes(path))


def read_bytes(path: Path) -> bytes:
    """Read a whole file. Do so only once for each file, since it may be a pipe."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: is larger than {MAX_BYTES >> 20} MiB")
    return content


def text_of(path: Path, content: bytes) -> str:
    """Decode a file's bytes in the encoding that they seem to have, with plain line ends."""
    body = content.rstrip(b"\x1a")  # DOS ends a file with Ctrl-Z
    found = chardet.detect(body, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)
    text = content.decode(found["encoding"] or "utf-8", errors="replace")
    text = text.replace("\ufeff", "").rstrip("\x1a")
    if "\0" in text:
        raise InputError(f"{path}: is not a text file; if it is compressed, unpack it first")
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r") for line in text.split("\n")).replace("\r", "\n")
