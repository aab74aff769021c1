"""Every view, and every module that answers a query."""

from projections import accounts, agents, answers, directory, lanes, lists, rooms, turns, unread, work
from projections.audit import feed, health
from projections.audit import views as audit
from projections.inbox import items
from projections.standing_rules import listing, trials
from projections.standing_rules import view as standing_rules
from projections.usage import any_period, report
from projections.usage import views as usage

VIEWS = (
    directory.VIEW,
    lists.VIEW,
    unread.VIEW,
    lanes.VIEW,
    items.VIEW,
    answers.VIEW,
    standing_rules.VIEW,
    *audit.VIEWS,
    *usage.VIEWS,
)
"""In the order in which they are folded."""

ANSWERING = (accounts, rooms, agents, work, turns, feed, health, report, any_period, listing, trials)
"""Importing them fills `queries.ANSWERS`."""
