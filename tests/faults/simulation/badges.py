"""The badges as the stream would have told them, against each inbox's own."""

from projections.inbox.badges import Badges
from projections.topics import topics_of
from tests.faults.simulation.witness import BADGES_FOLLOW, require


class FollowedBadges:
    def __init__(self, service):
        self.service, self._badges, self._told, self._commits = service, Badges(), {}, [None]
        service.listeners.append(self._commits.append)

    def check(self, wanted):
        heard = None if None in self._commits else set().union(*map(topics_of, self._commits))
        self._commits.clear()
        with self.service.log.database.reading(snapshot=True) as session:
            changed = self._badges.changed(session, self.service.now(), heard)
        self._told |= {each.account: each.badge for each in changed}
        require({id: self._told.get(id, 0) for id in wanted} == wanted, BADGES_FOLLOW, (self._told, wanted, heard))
