"""A delivery that a person must resend or dismiss."""

from ledger.domain.kinds.kind import FiledKind, Trouble
from ledger.domain.rules.rights import Who, sees_work, who_resolves
from ledger.domain.state.deliveries import Delivery


def trouble(delivery: Delivery) -> Trouble | None:
    if delivery.state != "blocked":
        return None
    return Trouble(
        audience=Who(delivery.agent, delivery.room, delivery.claim.people),
        began=delivery.blocked_by,
        since=delivery.blocked_at,
        reason=delivery.reason,
        actions={"resolve_delivery": who_resolves(delivery, "resend")},
        wake=delivery.claim.first_wake,
        size=len(delivery.claim.wakes),
        waits_for_agent=delivery.finish is not None and delivery.finish.cause is not None,
    )


KIND = FiledKind(Delivery, trouble, sees_work)
