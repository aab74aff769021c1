"""One settings file of a host, as it is and as its owner wrote it."""

from contextlib import suppress
from pathlib import Path

from ledger.hosts.claude import settings
from ledger.hosts.set_up.records import Changes


class SettingsFile:
    def __init__(self, path: Path, changes: Changes | None) -> None:
        self.path = path
        data = path.read_bytes() if path.exists() else None
        self.changes = changes or Changes(original=data, made_folder=not path.parent.exists())
        self._present = settings.parse(data, path)
        self.own = settings.without_hooks(self._present, self.changes.added)

    def write(self, wanted: settings.Settings) -> None:
        if wanted != self._present:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            settings.replace_file(self.path, settings.as_bytes(wanted))

    def restore(self) -> bool:
        """Whether there was anything to take out. With no other change since, the file is as it was, byte for byte."""
        if self.own == self._present:
            return False
        if self.own != settings.parse(self.changes.original, self.path):
            self.write(self.own)
        elif self.changes.original is not None:
            settings.replace_file(self.path, self.changes.original)
        else:
            self.path.unlink()
            if self.changes.made_folder:
                with suppress(OSError):  # it has other files by now
                    self.path.parent.rmdir()
        return True
