"""A request that waits for a person's answer."""

from functools import partial

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.previews import permission_preview
from ledger.domain.rules.rights import may_decide, who_decides
from ledger.domain.state.permissions import Permission


def trouble(permission: Permission) -> Trouble | None:
    if permission.state != "pending":
        return None
    request, deciders = permission.request, who_decides(permission)
    return Trouble(
        audience=deciders,
        began=permission.position,
        since=permission.at,
        reason="terminal_only" if request.terminal_only else request.kind,
        actions={} if request.terminal_only else {"decide_permission": deciders},
        preview=partial(permission_preview, request),
    )


KIND = FiledKind(Permission, trouble, may_decide)
