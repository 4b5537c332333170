"""The two files that can hold the vault's keys. A change replaces the file in one step."""

import io
import os
import re
from contextlib import suppress
from pathlib import Path

from dotenv.parser import parse_stream

from axhub.local.demo import KEYS_FILE, ROTATION_NOTE
from axhub.local.private_files import read_json, write_json
from axhub.rotation import Ring
from axhub.settings import split_commas
from hub_core.errors import StartupError
from hub_core.files import write_privately

_SETTING = "AXHUB_VAULT_KEYS"
_NOTE = "# axhub keys rotate: "
_NOTE_LINE = re.compile(f"^{_NOTE}([^\r\n]*)(?:\r?\n)?", re.MULTILINE)
_BOM = "\ufeff"


class EnvFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            text = path.read_bytes().decode()
        except OSError as error:
            raise StartupError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeError:
            raise StartupError(f"{path}: save this file as UTF-8 text.") from None
        self._start = _BOM if text.startswith(_BOM) else ""
        text = text.removeprefix(_BOM)
        note = _NOTE_LINE.search(text)
        self._lines = list(parse_stream(io.StringIO(_NOTE_LINE.sub("", text), newline="")))
        self.settings = {line.key: line.value for line in self._lines if line.key and line.value}
        if sum(line.key == _SETTING for line in self._lines) != 1:
            raise StartupError(f"{path} must set {_SETTING} exactly once.")
        self.ring = _ring(path, self.settings.get(_SETTING), note[1].strip() if note else None)

    def write(self, ring: Ring) -> None:
        parts = [line.original.string for line in self._lines]
        ending = "\r\n" if any("\r\n" in part for part in parts) else "\n"
        at = [line.key for line in self._lines].index(_SETTING)
        before, _, after = parts[at].partition(self.settings[_SETTING])
        blank, newline, name = before.rpartition("\n")
        note = f"{_NOTE}{ring.note}{ending}" if ring.note else ""
        parts[at] = blank + newline + note + name + ",".join(ring.keys) + after
        # A link must still lead to the keys.
        target = self.path.resolve()
        try:
            was = target.stat()
            write_privately(target, (self._start + "".join(parts)).encode())
            with suppress(AttributeError, PermissionError):
                os.chown(target, was.st_uid, was.st_gid)
            target.chmod(was.st_mode)
        except OSError as error:
            raise StartupError(f"Cannot write {self.path}: {error.strerror}.") from None


class DemoKeysFile:
    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / KEYS_FILE
        self.settings = dict(os.environ)
        try:
            self._document = read_json(self.path)
        except OSError as error:
            raise StartupError(f"Cannot read {self.path}: {error.strerror}.") from None
        if not self._document:
            raise StartupError(f"{data_dir} has no {KEYS_FILE}. For a deployment, give --env-file.")
        note = self._document.pop(ROTATION_NOTE, None)
        self.ring = _ring(self.path, self._document.get("vault_keys"), str(note) if note else None)

    def write(self, ring: Ring) -> None:
        note = {ROTATION_NOTE: ring.note} if ring.note else {}
        write_json(self.path, self._document | {"vault_keys": ",".join(ring.keys)} | note)


def _ring(path: Path, listed: object, note: str | None) -> Ring:
    keys = split_commas(listed) if isinstance(listed, str) else []
    if not (keys and all(re.fullmatch("[0-9a-fA-F]{64}", key) for key in keys)):
        raise StartupError(f"{path}: the vault keys must be 64 hex digits each, with commas.")
    return Ring(tuple(keys), note)
