"""Every view, in the order in which they are folded. A fold may read the tables of those before it."""

from projections import directory, lanes, lists, unread
from projections.inbox import items

VIEWS = (directory.VIEW, lists.VIEW, unread.VIEW, lanes.VIEW, items.VIEW)
