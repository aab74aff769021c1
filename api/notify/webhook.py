"""The platform's own push: one signed request for each, in the Standard Webhooks format."""

from collections.abc import Sequence
from datetime import UTC, datetime

import httpx2
from standardwebhooks import Webhook

from api.address import item_url
from api.locale import LANGUAGES, translate
from api.notify.retry_after import seconds_in
from api.notify.wording import compose
from ledger.client.local import is_local
from ledger.contract.inbox import Badge, Item
from ledger.contract.values import as_time
from ledger.contract.webhooks import AttentionNeeded, BadgeFell, Needed, PushedItem, PushText
from ledger.domain.rules.pushes import SendResult
from ledger.domain.state.pushes import Push

_ITEMS_LISTED = 100


def payload(push: Push, items: Sequence[Item], badge: Badge, base_url: str | None, *, reminder: bool) -> str:
    if not items:
        return BadgeFell(timestamp=as_time(push.at), data=badge).model_dump_json()
    messages = {language: compose(items, language, base_url, reminder=reminder) for language in LANGUAGES}
    needed = Needed(
        **dict(badge),
        reminder=reminder,
        url=messages["en"].link,
        text={language: PushText(title=each.title, body=each.body) for language, each in messages.items()},
        count=len(items),
        items=[
            PushedItem(**dict(item) | {"url": base_url and item_url(base_url, item.id), "platform_url": item.url})
            for item in items[:_ITEMS_LISTED]
        ],
    )
    return AttentionNeeded(timestamp=as_time(push.at), data=needed).model_dump_json()


class Platform:
    def __init__(self, url: str, secret: str) -> None:
        self._url, self._signer = url, Webhook(secret)
        self._http = httpx2.Client(timeout=10, trust_env=not is_local(url))
        for language in LANGUAGES:  # or each thread of a first burst would parse the catalog
            translate("", language)

    def send(self, id: str, body: str) -> SendResult:
        """Blocks until it answers. Every try of one push has the same id."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(id, now, body),
        }
        try:
            answer = self._http.post(self._url, content=body, headers=headers)
        except httpx2.HTTPError:
            return SendResult("unreachable")
        if answer.is_success:
            return SendResult()
        return SendResult("refused", answer.status_code, seconds_in(answer.headers.get("retry-after")))

    def close(self) -> None:
        self._http.close()
