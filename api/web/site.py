"""The panel's place in the server."""

from fastapi import Depends, FastAPI

from api.address import AddressSettings
from api.http import problems
from api.http.access import bearer
from ledger.contract.sign_in import PanelAddress


def install(app: FastAPI) -> None:
    settings = AddressSettings()

    @app.get("/v1/panel", dependencies=[Depends(bearer)], responses=problems.RESPONSES, tags=["reads"])
    async def get_panel_address() -> PanelAddress:
        """The address that a sign-in link's `path` goes after."""
        return PanelAddress(public_url=settings.public_url)
