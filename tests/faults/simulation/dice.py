"""Random commands. Most aim at what is open and come from whoever could send them, so that runs get deep."""

from itertools import count

PEOPLE = ["ana", "ben", "cho", "vic", "eve"]
AGENTS = ["nova", "orbit", "owl"]
ACCOUNTS = PEOPLE + AGENTS
ROOMS = ["ops", "dev"]

_MAKERS = []


def weight(n):
    return lambda maker: _MAKERS.extend([maker] * n) or maker


class Dice:
    """Each marked method gives the fields of the command of its name, or None if it has nothing to aim at."""

    def __init__(self):
        self._ids = count()

    def command(self, chance, scene):
        self.pick, self.chance, self.scene = chance.choice, chance, scene
        while True:
            maker = self.pick(_MAKERS)
            if fields := maker(self):
                intruder = {"actor": self.pick([*ACCOUNTS, None])} if self.sometimes(0.08) else {}
                return {"command": maker.__name__, **fields, **intruder}

    def sometimes(self, share):
        return self.chance.random() < share

    def new_id(self):
        return f"x{next(self._ids)}"

    def agent(self):
        return self.pick(["nova", "nova", *AGENTS])

    def sender(self):
        return self.pick(["ana", "ben", "ben", "cho", "orbit", "nova"])

    def one_of(self, kind, *states):
        """Usually one in these states, and otherwise a recent one in any."""
        every = list(self.scene[kind].values())
        fitting = [each for each in every if each["state"] in states]
        among = every[:6] if self.sometimes(0.2) else fitting
        return self.pick(among) if among else None

    def window(self, agent=None, preferred=()):
        agent = agent or self.agent()
        windows = self.scene["agents"][agent]["windows"]
        online = preferred or [each for each in windows if each["online"]] or windows
        return online and {"actor": agent, "window": (each := self.pick(online))["id"], "epoch": each["epoch"]}

    def on_delivery(self, states, **fields):
        delivery = self.one_of("deliveries", *states)
        return delivery and {"actor": delivery["agent"], "delivery": delivery["id"], **fields}

    def on_card(self, *states, **fields):
        card = self.one_of("cards", *states)
        return card and {"actor": card["assignee"] or self.sender(), "card": card["id"], **fields}

    def on_lease(self, **fields):
        aimed = self.on_card("working", **fields)
        return aimed and aimed | {"epoch": self.scene["cards"][aimed["card"]]["epoch"]}

    def place(self, card_field):
        """A room, and sometimes an open card of it."""
        card = self.one_of("cards", "working") if self.sometimes(0.4) else None
        return {"room": card["room"], card_field: card["id"]} if card else {"room": self.pick(ROOMS)}

    @weight(1)
    def set_account(self):
        return {"account": self.agent(), "kind": "agent", "owner": self.pick(["ana", "ana", "ben", "eve"])}

    @weight(5)
    def set_member(self):
        rights = self.pick([{}, {}, {"role": "view"}, {"role": "admin"}, {"can_approve": self.sometimes(0.5)}])
        return {"room": self.pick(ROOMS), "account": self.pick(ACCOUNTS + AGENTS), **rights}

    @weight(1)
    def remove_member(self):
        return {"room": self.pick(ROOMS), "account": self.pick(ACCOUNTS)}

    @weight(10)
    def post_message(self):
        id, mentions = self.new_id(), [self.agent(), self.pick(ACCOUNTS)][: self.pick([0, 1, 2, 2])]
        said = {"text": f"said<{id}>", "mentions": mentions, "silent": self.sometimes(0.1)}
        return {"actor": self.sender(), "id": id, "room": self.pick(ROOMS), **said}

    @weight(2)
    def retract_message(self):
        wake = self.one_of("wakes", "queued", "delivering", "blocked")
        return wake and wake["message"] and {"actor": wake["sender"], "message": wake["message"]}

    @weight(2)
    def mark_read(self):
        return {"actor": self.pick(ACCOUNTS), "room": self.pick(ROOMS)}

    @weight(1)
    def mute_room(self):
        return self.mark_read() | {"muted": self.sometimes(0.5)}

    @weight(3)
    def open_window(self, agent=None):
        agent = agent or self.agent()
        times = {"lease": self.pick([60, 1800, 1800]), "consume_within": self.pick([10, 300])}
        return {"actor": agent, "id": agent + self.pick("112"), "kind": self.pick(["attended", "sentinel"]), **times}

    @weight(1)
    def renew_window(self):
        return self.window()

    @weight(1)
    def close_window(self):
        return self.window()

    @weight(2)
    def assign_window(self):
        agent, room = self.agent(), self.pick([*ROOMS, None])
        revisions = {each["room"]: each["revision"] for each in self.scene["agents"][agent]["assignments"]}
        window = self.pick([f"{agent}1", f"{agent}2", None])
        return {"agent": agent, "room": room, "window": window, "revision": revisions.get(room, 0)}

    @weight(6)
    def request_wake(self):
        return {"actor": self.sender(), "id": self.new_id(), "agent": self.agent(), "text": "go", **self.place("card")}

    @weight(1)
    def cancel_wake(self):
        wake = self.one_of("wakes", "queued")
        return wake and {"actor": wake["sender"], "wake": wake["id"]}

    @weight(26)
    def claim_wakes(self):
        wake = self.one_of("wakes", "queued")
        if not wake:
            return None
        agent = self.scene["agents"][wake["agent"]]
        lane = next((each for each in agent["lanes"] if each["room"] == wake["room"]), {})
        if lane.get("hold") in ("no_window", "behind_blocked") and self.sometimes(0.6):
            return {"command": "open_window", **self.open_window(agent["id"])}
        rung = [each for each in agent["windows"] if each["id"] == lane.get("window") and self.sometimes(0.8)]
        window = self.window(agent["id"], rung)
        return window and window | {"id": self.new_id(), "room": self.pick([wake["room"], None])}

    @weight(14)
    def report_delivery(self):
        return self.on_delivery(["claimed"], outcome=self.pick(["accepted", "refused", "uncertain"]))

    @weight(7)
    def check_consumption(self):
        states = ["claimed", "accepted", "blocked", "refused", "resent"]
        return self.on_delivery(states, consumed=self.sometimes(0.5), busy=self.sometimes(0.5))

    def on_turn(self, *states, **fields):
        turn = self.one_of("turns", *states)
        return turn and {"actor": turn["agent"], "turn": turn["id"], **fields}

    @weight(14)
    def start_turn(self):
        start = {"id": self.new_id(), "session": self.pick([None, *"abcdef"])}
        if self.sometimes(0.15):
            return start | {"actor": self.agent(), "room": self.pick(ROOMS), "lease": self.pick([None, 60])}
        delivery = self.one_of("deliveries", "claimed", "accepted")
        window = delivery and self.sometimes(0.7) and {name: delivery[name] for name in ("window", "epoch")}
        served = delivery and {"actor": delivery["agent"], "room": delivery["room"], "delivery": delivery["id"]}
        return served and start | served | (window or {})

    @weight(3)
    def report_turn(self):
        joining = self.sometimes(0.4) and self.on_delivery(["claimed", "accepted"])
        return self.on_turn("running", at_host_prompt=self.pick([None, None, "Which?"]), **joining or {})

    @weight(12)
    def finish_turn(self):
        limit = {"outcome": "failed", "cause": "usage_limit", "nothing_done": self.sometimes(0.5)}
        done = {"outcome": "done", "reply": "in plain text", "no_reply": self.sometimes(0.2)}
        end = self.pick([*[done] * 6, *[{"outcome": "failed"}] * 3, {"outcome": "stopped"}, limit])
        if self.sometimes(0.6):
            return self.on_turn("running", "stopping", "interrupted", **end)
        return self.on_delivery(["accepted", "consumed"], **end)

    @weight(1)
    def stop_turn(self):
        return self.on_turn("running", actor=self.pick(PEOPLE))

    @weight(1)
    def dismiss_turn(self):
        return self.on_turn("running", "done", actor=self.pick(["ana", "ben"]))

    @weight(1)
    def post_reply(self):
        return self.on_turn("done", actor="ana")

    @weight(1)
    def no_reply(self):
        return self.on_delivery(["accepted", "consumed"])

    @weight(3)
    def resume_agent(self):
        return {"agent": self.agent()}

    @weight(8)
    def resolve_delivery(self):
        action = self.pick(["resend", "resend", "dismiss"])
        return self.on_delivery(["blocked"], action=action, actor=self.pick(["ana", "ben", "cho", None]))

    @weight(3)
    def set_agent_policy(self):
        choices = {
            "paused": [False] * 5 + [True],
            "debounce": [0, 20],
            "daily_deliveries": [5, 1000, 1000],
            "overdue_after": [120, 300],
            "backoff": [0, 5],
            "loop_limit": [2, 20],
            "allowed_senders": [None] * 4 + [["cho"]],
            "stand_in": [None, "owl"],
        }
        return {"agent": self.agent()} | {
            name: self.pick(each) for name, each in choices.items() if self.sometimes(0.5)
        }

    @weight(2)
    def pause_all(self):
        return {"paused": self.sometimes(0.1)}

    @weight(5)
    def request_permission(self):
        asker = (self.sometimes(0.6) and self.window()) or {"actor": self.agent()}
        request = {"id": self.new_id(), "tool": "Bash", "input": {"command": "ls"}, "expires_in": self.pick([30, 900])}
        return asker | request | self.place("card")

    @weight(7)
    def decide_permission(self):
        permission = self.one_of("permissions", "pending")
        answer = {"decision": self.pick(["approved", "approved", "approved_for_session", "denied", "abort"])}
        answer |= {"updated_input": {"command": "pwd"}} if self.sometimes(0.1) else {}
        return permission and {
            "actor": self.pick([*PEOPLE, permission["agent"]]),
            "permission": permission["id"],
            **answer,
        }

    @weight(1)
    def withdraw_permission(self):
        permission = self.one_of("permissions", "pending")
        return permission and {"actor": permission["agent"], "permission": permission["id"]}

    @weight(1)
    def record_card(self):
        fields = {"room": self.pick(ROOMS), "title": "theirs", "state": self.pick(["queued", "working", "failed"])}
        return fields | {"card": self.pick("ABC"), "parent": self.pick([*"AB", None]), "assignee": self.agent()}

    @weight(5)
    def create_card(self):
        assignee = self.pick([self.agent(), self.agent(), "ben", None])
        return {
            "actor": self.sender(),
            "id": self.new_id(),
            "title": "ours",
            "assignee": assignee,
            **self.place("parent"),
        }

    @weight(2)
    def assign_card(self):
        return self.on_card("queued", "working", actor=self.sender(), assignee=self.pick([*AGENTS, "ben", None]))

    @weight(6)
    def start_card(self):
        return self.on_card(
            "queued", holder=self.pick("ab"), lease=self.pick([40, 300]), lost_after=self.pick([20, 180])
        )

    @weight(1)
    def heartbeat_card(self):
        return self.on_lease()

    @weight(2)
    def finish_card(self):
        return self.on_lease(outcome=self.pick(["done", "failed"]))

    @weight(1)
    def cancel_card(self):
        return self.on_card("queued", "working")

    @weight(1)
    def dismiss_card(self):
        return self.on_card("queued", "working", "failed", actor=self.pick(["ana", "ben"]))

    @weight(1)
    def snooze_item(self):
        who = self.pick(PEOPLE)
        items = self.scene["inboxes"][who]["items"]
        return items and {"actor": who, "item": self.pick(items)["id"], "seconds": self.pick([0, 30, 600])}

    @weight(2)
    def set_card_budget(self):
        limit = self.pick(["0.001", "0.001", "5", None])
        return self.on_card("working", actor=self.pick(["ana", "cho", None]), limit_usd=limit)

    @weight(3)
    def record_usage(self):
        call = {"id": f"call{self.pick(range(20))}", "model": "claude-sonnet-4-5", "output": self.pick([1, 500])}
        return self.on_card("working", "done", session=self.pick("ab"), partial=self.sometimes(0.3), **call)
