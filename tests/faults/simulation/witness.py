"""What an outsider knows from the commands that the ledger acknowledged. It shares no code with the rules."""

from collections import defaultdict


def require(holds, invariant, about):
    assert holds, f"{invariant}: {about}"


NO_WAKE_LOST = "no wake is lost"
ANSWERED = "a person's message is answered, deliberately not, cancelled, or in an inbox"
NEVER_TWICE = "no wake is handed over twice without a person's resend"
ENTITLED = "only someone entitled approves"
STALLS_SHOWN = "every stall is in some person's inbox"
NOTHING_LEAKS = "nothing is shown to someone without the right"
BYSTANDER_SERVED = "a bystander is always served"
TIMERS_RUN = "timers run once the clock is right"
BADGES_FOLLOW = "the badge stream agrees with each inbox"
VIEWS_REBUILD = "live views equal rebuilt ones"


class Witness:
    def __init__(self):
        self.owners, self.members = {}, {}
        self.wakes = set()
        self.cancelled_wakes, self.retracted, self.left, self.reassigned = set(), set(), set(), set()
        self.deliveries = {}
        self.said = defaultdict(set)
        """Of each delivery: its report, `consumed`, `failed` and its resolution."""
        self.may_have_arrived = defaultdict(set)
        """For each wake, the deliveries through which it may have reached the agent since a person last resent it."""
        self.requests, self.answers = {}, {}
        self.turn_of, self.claimed_at, self.posts = {}, {}, {}
        self.let_be = set()
        """The turns and deliveries of which the agent or a person has said that they need no answer, or posted one."""
        self.handed_over, self.dismissed_cards = {}, set()
        self.snoozed, self.budgeted = {}, set()

    def is_member(self, who, room):
        return (room, who) in self.members

    def may_decide(self, who, agent, room):
        return self.owners[agent] == who or self.members.get((room, who), {}).get("can_approve", False)

    def sees_work(self, who, agent, room):
        return self.is_member(who, room) or self.owners.get(agent) == who

    def acknowledged(self, command, result, now):
        self.wakes |= {wake["id"] for wake in result.get("wakes", ())}
        actor = command.get("actor")
        match command:
            case {"command": "set_account", "account": agent, "owner": owner}:
                self.owners[agent] = owner
            case {"command": "set_member", "room": room, "account": who}:
                rights = self.members.get((room, who), {}) | command
                self.members[room, who] = rights | ({"can_approve": False} if rights.get("role") == "view" else {})
            case {"command": "remove_member", "room": room, "account": who}:
                self.members.pop((room, who), None)
                self.left.add((room, who))
            case {"command": "retract_message", "message": id}:
                self.retracted.add(id)
            case {"command": "request_wake", "id": id}:
                self.wakes.add(id)
            case {"command": "cancel_wake", "wake": id}:
                self.cancelled_wakes.add(id)
            case {"command": "post_message", "id": id, "room": room}:
                self.posts.setdefault(id, (actor, room, result["position"]))
            case {"command": "claim_wakes"} if result["delivery"] and command["id"] not in self.deliveries:
                self.claimed_at[command["id"]] = result["position"]
                self._claimed(result["delivery"])
            case {"command": "report_delivery", "delivery": id, "outcome": outcome}:
                self._heard(id, outcome)
            case {"command": "start_turn", "id": turn, "delivery": id} | {
                "command": "report_turn",
                "turn": turn,
                "delivery": id,
            }:
                self.turn_of[id] = turn
            case {"command": "finish_turn"}:
                self._finished(command)
            case {"command": "no_reply", "delivery": id} | {"command": "dismiss_turn" | "post_reply", "turn": id}:
                self.let_be.add(id)
            case {"command": "check_consumption", "delivery": id, "consumed": True}:
                self._heard(id, "consumed")
            case {"command": "resolve_delivery", "delivery": id, "action": action}:
                require(actor not in self.owners, NEVER_TWICE, f"the agent {actor} resolved {id}")
                self._heard(id, action)
            case {"command": "request_permission", "id": id, "room": room}:
                self.requests[id] = (actor, room)
            case {"command": "decide_permission", "permission": id}:
                self._decided(id, actor, command)
            case {"command": "create_card", "id": id, "assignee": assignee}:
                self.handed_over.setdefault(id, assignee not in (None, actor))
            case {"command": "assign_card", "card": id}:
                self.reassigned.add(id)
                self.handed_over[id] = bool(result["wakes"])
            case {"command": "dismiss_card", "card": id}:
                self.dismissed_cards.add(id)
            case {"command": "set_card_budget", "card": id}:
                self.budgeted.add((id, actor))
            case {"command": "snooze_item", "item": item, "seconds": seconds}:
                self.snoozed[actor, item] = now + seconds if seconds else 0

    def _claimed(self, delivery):
        self.deliveries[delivery["id"]] = [wake["id"] for wake in delivery["wakes"]]
        for wake in self.deliveries[delivery["id"]]:
            earlier = self.may_have_arrived[wake]
            require(not earlier, NEVER_TWICE, f"{delivery['id']} holds {wake}, which {earlier} may have brought")
            earlier.add(delivery["id"])

    def _finished(self, command):
        turn = command.get("turn") or self.turn_of.get(command["delivery"])
        for id in [id for id, its in self.turn_of.items() if its == turn] if turn else [command["delivery"]]:
            self._heard(id, "failed" if command["outcome"] == "failed" else "consumed")
            if command.get("no_reply"):
                self.let_be.add(id)
            for wake in self.deliveries[id] if command.get("nothing_done") else ():
                self.may_have_arrived[wake].discard(id)

    def has_answered(self, delivery):
        lane, since = (delivery["agent"], delivery["room"]), self.claimed_at[delivery["id"]]
        return any((author, room) == lane and position > since for author, room, position in self.posts.values())

    def _heard(self, id, news):
        # A turn is interrupted by no command, after which it can be resent again, and evidence no longer counts.
        said, has_turn = self.said[id], id in self.turn_of
        if news in said and not (has_turn and news == "resend"):
            return
        for wake in self.deliveries[id]:
            if news == "resend":
                self.may_have_arrived[wake].clear()
            elif news == "refused" and not said & {"consumed", "failed"}:
                self.may_have_arrived[wake].discard(id)
            elif news == "consumed" and "failed" not in said and not (has_turn and "resend" in said):
                self.may_have_arrived[wake].add(id)
        said.add(news)
        # A delivery that was resent, then proved consumed, can fail and be resolved once more.
        if news == "failed":
            said.discard("resend")

    def _decided(self, id, actor, command):
        agent, room = self.requests[id]
        reaches_further = command["decision"] == "approved_for_session" or "updated_input" in command
        entitled = self.owners[agent] == actor if reaches_further else self.may_decide(actor, agent, room)
        require(entitled, ENTITLED, f"{actor} decided {id}")
        answer = (actor, command["decision"])
        require(self.answers.setdefault(id, answer) == answer, ENTITLED, f"{id} took a second answer")
