"""Finds the parts of a workbook's archive by their relationships (ECMA-376, part 2)."""

import io
import posixpath
import xml.etree.ElementTree as ET
import zipfile
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote
from xml.parsers import expat

from secateur.common.errors import InputError

MAX_UNPACKED = 256 << 20
ADVICE = "save it as .xlsx or .csv"
_SCHEMAS = "http://schemas.openxmlformats.org"
_SHEETS = ("worksheet", "chartsheet", "dialogsheet", "xlMacrosheet", "xlIntlMacrosheet")
Attributes = dict[str, str]


class Link(NamedTuple):
    """A relationship: the last word of its type, and the part that it leads to."""

    kind: str
    part: str


class Package:
    """The ZIP archive of a workbook. It raises `InputError`, or whatever damaged ZIP and XML do."""

    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        members = self._archive.infolist()
        self._members = {_name(member.filename): member for member in members}
        self._size = sum(member.file_size for member in members)
        book = _first(self._links(""), "officeDocument")
        if "content.xml" in self._members or book.endswith(".bin"):
            raise InputError(f"is an .ods or .xlsb workbook; {ADVICE}")
        self.book, self.links = book, self._links(book)
        if not _first(self.links, "worksheet"):
            raise InputError("is an archive, not a workbook; unpack it first")
        if len(self._members) < len(members):
            raise ValueError("a part comes twice")
        self.strings, self.styles = (_first(self.links, k) for k in ("sharedStrings", "styles"))
        parts = [link.part for link in self.links.values() if link.kind == "worksheet"]
        if len({*parts}) < len(parts):
            raise InputError("has two sheets in one part")

    def parse(
        self,
        part: str,
        start: Callable[[str, Attributes], None],
        text: Callable[[str], None] | None = None,
    ) -> None:
        """Parse a part's XML, calling `start` for each element and `text` for each text."""

        def no_entities(*_: object) -> None:
            raise ValueError("it has a document type")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = no_entities
        parser.StartElementHandler = start
        parser.CharacterDataHandler = text
        parser.Parse(self._read(part), True)

    def with_usual_names(self) -> io.BytesIO:
        """Repack the parts that hold values under the names that Calamine looks for."""
        parts = {"workbook.xml": self.book, "styles.xml": self.styles}
        parts["sharedStrings.xml"] = self.strings
        links = {}
        for number, (key, link) in enumerate(self.links.items()):
            if link.kind == "worksheet":
                links[key] = Link("worksheet", f"worksheets/sheet{number}.xml")
                parts[links[key].part] = link.part
            elif link.kind in _SHEETS:  # it must be listed, but is never read
                links[key] = Link("chartsheet", f"chartsheets/sheet{number}.xml")
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            top = {"book": Link("officeDocument", "xl/workbook.xml")}
            archive.writestr("_rels/.rels", _written(top))
            archive.writestr("xl/_rels/workbook.xml.rels", _written(links))
            for name, part in parts.items():
                if part:
                    archive.writestr(f"xl/{name}", self._read(part))
        content.seek(0)
        return content

    def _read(self, part: str) -> bytes:
        if self._size > MAX_UNPACKED:
            raise InputError(f"unpacks to more than {MAX_UNPACKED >> 20} MiB")
        if part not in self._members:
            raise ValueError(f"{part} is missing")
        with self._archive.open(self._members[part]) as file:
            # A part that is larger than it declares is cut off here, and fails its CRC.
            return file.read(self._members[part].file_size + 1)

    def _links(self, part: str) -> dict[str, Link]:
        """Return the relationships of a part by their ids. The part "" is the archive itself."""
        folder, name = posixpath.split(part)
        links = {}

        def start(tag: str, attributes: Attributes) -> None:
            if local(tag) == "Relationship":
                target = _name(posixpath.join("/", folder, attributes["Target"]))
                links[attributes["Id"]] = Link(attributes["Type"].rpartition("/")[2], target)

        if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) in self._members:
            self.parse(listing, start)
        return links


def local(tag: str) -> str:
    """Return a tag without the prefix of its namespace."""
    return tag.rpartition(":")[2]


def _name(path: str) -> str:
    return posixpath.normpath(unquote(path)).lstrip("/").lower()


def _first(links: dict[str, Link], kind: str) -> str:
    return next((link.part for link in links.values() if link.kind == kind), "")


def _written(links: dict[str, Link]) -> bytes:
    root = ET.Element("Relationships", xmlns=f"{_SCHEMAS}/package/2006/relationships")
    for key, link in links.items():
        kind = f"{_SCHEMAS}/officeDocument/2006/relationships/{link.kind}"
        ET.SubElement(root, "Relationship", Id=key, Type=kind, Target=link.part)
    return bytes(ET.tostring(root))
