"""Which other sites may embed the panel, or call the API from a browser."""

import re
from typing import Annotated

from pydantic import ValidationInfo, field_validator
from pydantic_settings import NoDecode

from api.address import AddressSettings

_is_origin = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?").fullmatch


class PanelSettings(AddressSettings):
    frame_origins: Annotated[tuple[str, ...], NoDecode] = ()
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    @field_validator("frame_origins", "cors_origins", mode="before")
    @classmethod
    def _origins(cls, given: object, about: ValidationInfo) -> object:
        if not isinstance(given, str):
            return given
        origins = [each.rstrip("/") for each in given.lower().replace(",", " ").split()]
        if not all(map(_is_origin, origins)):
            name = f"ATTENTION_{about.field_name}".upper()
            raise ValueError(f"{name} is a list of origins such as https://chat.example.com, with no path and no *")
        return origins
