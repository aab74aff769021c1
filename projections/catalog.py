"""Every view, in the order in which they are folded. A fold may read the tables of those before it."""

from projections import directory, lanes, lists, unread
from projections.audit import views as audit
from projections.inbox import items
from projections.usage import views as usage

VIEWS = (directory.VIEW, lists.VIEW, unread.VIEW, lanes.VIEW, items.VIEW, *audit.VIEWS, *usage.VIEWS)
