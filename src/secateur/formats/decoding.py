"""A file's bytes, and its text in whatever encoding it was saved."""

import codecs
from pathlib import Path

from secateur.errors import InputError

MAX_BYTES = 64 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_text(path: Path) -> str:
    """The content of a file, with plain line ends."""
    return text_of(path, read_bytes(path))


def read_bytes(path: Path) -> bytes:
    """The content of a file. It must be read only once, since it may be a pipe."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: is larger than {MAX_BYTES >> 20} MiB")
    return content


def text_of(path: Path, content: bytes) -> str:
    """A file's bytes as text, with plain line ends."""
    text = _decode(content).replace("\ufeff", "").rstrip("\x1a")  # DOS ends a file with Ctrl-Z
    if "\0" in text:
        raise InputError(f"{path}: is not a text file; if it is compressed, unpack it first")
    if "\r" not in text:
        return text
    return "\n".join(line.rstrip("\r") for line in text.split("\n")).replace("\r", "\n")


def _decode(content: bytes) -> str:
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), "utf-8")
    if encoding == "utf-8" and b"\0" in content[:2]:  # UTF-16 without its mark
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")
