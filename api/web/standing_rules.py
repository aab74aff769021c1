"""The rules that are offered under a request."""

import secrets

from fastapi import APIRouter, Response

from api.web.visit import Values, Visiting
from ledger.contract.standing_rules import OfferRules, RuleTerms
from ledger.contract.values import Id
from ledger.domain.state.directory import Account
from projections.queries import Reading
from projections.standing_rules.trials import offer_rules

router = APIRouter()


@router.get("/offer")
async def offered_rules(visit: Visiting, request: Id) -> Response:
    def ask(facts: Reading, me: Account) -> Values:
        offer = offer_rules(facts, OfferRules(request))

        def commands(days: int) -> list[Values]:
            terms = (rule.model_dump(include=set(RuleTerms.model_fields)) for rule in offer.rules)
            return [each | {"id": f"rule-{secrets.token_hex(4)}", "expires_in": days * 86400} for each in terms]

        return {"offer": offer, "request": request, "commands": commands}

    return await visit.fragment("offer.html", ask)
