"""The folder of a study: a result for each run, which says under what settings it was made."""

import contextlib
import dataclasses
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from secateur.common.decoding import read_text
from secateur.common.errors import InputError
from secateur.common.files import lock_on, write_whole
from secateur.studies.design import Design, Key
from secateur.studies.records import Record

_MARK, _LOCK = ".secateur-study", ".secateur-study.lock"
_LONGEST_NAME = 60
_REMEDY = "a study never mixes such runs, so choose another folder"


class Folder:
    """The files of a study. Each is written whole or not at all, so a study may be killed."""

    def __init__(self, path: Path, design: Design) -> None:
        self.path, self._design = path, design

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Make the folder if need be, and keep other studies out of it."""
        lock = lock_on(self.path / _LOCK)
        with self._writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            names = {each.name for each in self.path.iterdir()}
            if _MARK not in names and any(not name.startswith(".") for name in names):
                raise InputError(f"{self.path}: holds files, but no study; choose a new folder")
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                raise InputError(f"{self.path}: another study is running in it") from None
        try:
            self.write(_MARK, b"")
            yield
        finally:
            lock.release()

    def finished(self) -> dict[Key, Record]:
        """Read the runs that are there, and refuse any that this design would not have made."""
        records = {}
        for file in sorted(self.path.glob("runs/*/*.json")):
            try:
                fields = json.loads(read_text(file))
                record = Record.of(fields)
                is_in_place = file == self.path / _file_name(record.key)
                difference = self._difference(fields["study"])
            except (ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{file}: is not a whole run of a study; delete it") from None
            if difference:
                raise InputError(f"{file}: {difference}")
            if is_in_place:
                records[record.key] = record
        return records

    def keep(self, key: Key, result: str, machine: dict[str, str], is_alone: bool) -> Record:
        """Save a result's JSON, with one more field that ties it to the study."""
        design = self._design
        study = {
            "instance": key.instance,
            "instance_digest": design.instances[key.instance],
            "method": key.method,
            "method_digest": design.methods[key.method],
            "settings": dataclasses.asdict(design.settings),
            "cutoff": design.cutoffs.get(key.instance),
            "has_cutoff": design.request(key).cutoff is not None,
            "machine": machine,
            "alone": is_alone,
        }
        text = f'{result.removesuffix("}")}, "study": {json.dumps(study)}}}\n'
        self.write(_file_name(key), text.encode())
        return Record.of(json.loads(text))

    def write(self, name: str, content: bytes) -> None:
        with self._writing(file := self.path / name):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, [content])

    def _difference(self, study: dict[str, Any]) -> str | None:
        design = self._design
        wanted = dataclasses.asdict(design.settings)
        if study["instance"] in design.instances:
            wanted["cutoff"] = design.cutoffs.get(study["instance"])
        for name, value in wanted.items():
            if (stored := (study | study["settings"]).get(name)) != value:
                was, now = ("none" if each is None else each for each in (stored, value))
                return f"was run with {name} {was}, not {now}; {_REMEDY}"
        for noun, digests, parts in (
            ("instance", design.instances, "data, options or model"),
            ("method", design.methods, "settings"),
        ):
            name, stored = study[noun], study[f"{noun}_digest"]
            if digests.get(name, stored) != stored:
                change = f"the {parts} of the {noun} {name} have changed since this run"
                return f"{change}, so give the earlier ones again. If that is meant: {_REMEDY}"
        return None

    @contextlib.contextmanager
    def _writing(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def _file_name(key: Key) -> str:
    return f"runs/{_plain(key.instance)}/{_plain(key.method)}-{key.seed}.json"


def _plain(name: str) -> str:
    """Make a name fit for any file system. One that had to change gets a digest, to stay apart."""
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:_LONGEST_NAME]
    if plain and plain == name:
        return name
    return f"{plain or 'x'}.{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"
