"""The keys that encrypt channel URLs. They are kept outside the database, so that no copy of it gives a URL away.

AES-SIV gives the same result each time for one key, account and URL. So a rule can tell a repeat, or a URL that the
person already has, without a key.
"""

import hashlib
import logging
import os
import sys
from base64 import urlsafe_b64decode, urlsafe_b64encode
from pathlib import Path
from typing import TYPE_CHECKING

from ledger.client import local
from ledger.domain.state.pushes import key_id_of
from ledger.store.database import CannotOpen

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

logger = logging.getLogger(__name__)

VARIABLE = "ATTENTION_CHANNEL_KEY"
_SHORTEST_KEY = 32


def key_file() -> Path:
    return local.data_folder() / "channel-key"


def _keys_in(text: str, source: object) -> list[str]:
    keys = text.replace(",", " ").split()
    if not keys or not all(len(key) >= _SHORTEST_KEY and key.isascii() and key.isprintable() for key in keys):
        raise CannotOpen(
            f"{source} must hold keys of {_SHORTEST_KEY} or more ASCII characters, separated by commas or line breaks. "
            "Put back the key from your backup, or make a first one with `openssl rand -base64 32`."
        )
    return keys


def _cipher(key: str) -> tuple[str, "AESSIV"]:
    """With the key's id, which is stored beside each URL and tells nothing of the key."""
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    secret = hashlib.sha512(key.encode()).digest()
    return hashlib.sha256(secret).hexdigest()[:12], AESSIV(secret)


def _make_key_file() -> None:
    local.keep_token(key_file())
    if sys.platform != "win32":  # the file's name must be on disk before any URL depends on it
        folder = os.open(key_file().parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    logger.warning(
        "Made the key to channel URLs in %s. Back it up, and give it to this ledger's other servers.", key_file()
    )


class ChannelKeys:
    """The keys in the variable, then those in the file, as they are now. The first encrypts, and any may decrypt.

    With `create`, the file is made if there is no key at all. Raises CannotOpen.
    """

    def __init__(self, *, create: bool = False) -> None:
        given, file = os.environ.get(VARIABLE, "").strip(), key_file()
        keys = _keys_in(given, VARIABLE) if given else []
        try:
            if create and not keys and not file.exists():
                _make_key_file()
            if file.exists():
                keys += _keys_in(file.read_text(encoding="utf-8-sig", errors="replace"), file)
        except OSError as error:
            raise CannotOpen(f"Cannot use the channel key in {file}: {error.strerror}.") from None
        self._ciphers = dict(map(_cipher, keys))

    def encrypt(self, account: str, url: str) -> list[str]:
        """The URL under each key. Store the first."""
        return [
            f"{id}.{urlsafe_b64encode(cipher.encrypt(url.encode(), [account.encode()])).decode()}"
            for id, cipher in self._ciphers.items()
        ]

    def decrypt(self, account: str, encrypted: str) -> str | None:
        """None if none of these keys encrypted it."""
        if (cipher := self._ciphers.get(key_id_of(encrypted))) is None:
            return None
        from cryptography.exceptions import InvalidTag

        try:
            return cipher.decrypt(urlsafe_b64decode(encrypted.partition(".")[2]), [account.encode()]).decode()
        except (InvalidTag, ValueError):
            return None
