"""Every view, and every module that answers a query."""

from projections import agents, directory, lanes, lists, rooms, unread, work
from projections.audit import feed, health
from projections.audit import views as audit
from projections.inbox import items
from projections.usage import report
from projections.usage import views as usage

VIEWS = (directory.VIEW, lists.VIEW, unread.VIEW, lanes.VIEW, items.VIEW, *audit.VIEWS, *usage.VIEWS)
"""In the order in which they are folded. A fold may read the tables of those before it."""

ANSWERING = (rooms, agents, work, feed, health, report)
"""Importing them fills `queries.ANSWERS`."""
