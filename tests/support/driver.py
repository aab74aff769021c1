"""Drives a ledger over HTTP with the service token, acting as whoever a test names."""

SERVICE_TOKEN = "service-token-for-tests-0123456789"


class Driver:
    """`http` is an httpx client whose base URL is the ledger's."""

    def __init__(self, http):
        self.http = http

    def request(self, method, path, token=SERVICE_TOKEN, **options):
        return self.http.request(method, path, headers={"Authorization": f"Bearer {token}"}, **options)

    def post(self, command, actor=None, /, *, token=SERVICE_TOKEN, **fields):
        body = {"actor": actor, **fields} if actor else fields
        return self.request("POST", f"/v1/commands/{command}", token, json=body)

    def do(self, command, actor=None, /, **fields):
        """Runs a command that must succeed."""
        response = self.post(command, actor, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def refused(self, command, actor=None, /, **fields):
        """Runs a command that must be refused, and gives the problem's code."""
        response = self.post(command, actor, **fields)
        assert response.status_code != 200, response.text
        return response.json()["code"]

    def fetch(self, path, actor=None, /, *, token=SERVICE_TOKEN, **params):
        return self.request("GET", path, token, params={"actor": actor, **params} if actor else params)

    def get(self, path, actor=None, /, **params):
        response = self.fetch(path, actor, **params)
        assert response.status_code == 200, response.text
        return response.json()

    def batch(self, commands):
        """Runs commands that must all succeed."""
        response = self.request("POST", "/v1/batch", json={"commands": commands})
        assert response.status_code == 200, response.text
        results = response.json()["results"]
        assert [result for result in results if result["status"] != 200] == []
        return results

    def items(self, actor, kind=None, **params):
        return self.get("/v1/inbox", actor, **params, **({"kind": kind} if kind else {}))["items"]

    def token_for(self, account, **fields):
        return self.do("issue_token", **{"id": f"token-{account}", "account": account, **fields})["token"]

    def given_a_team(self):
        """Room `ops` holds ana, her agent nova, ben, the admin and approver cho, and vic, who may only read.

        `eve` is a person and `orbit` is ben's agent; neither is in any room.
        """
        people = ["ana", "ben", "cho", "vic", "eve"]
        members = {"ana": {}, "ben": {}, "cho": {"role": "admin", "can_approve": True}, "vic": {"role": "view"}}
        self.batch(
            [{"command": "set_account", "account": id, "kind": "person", "name": id.title()} for id in people]
            + [
                {"command": "set_account", "account": "nova", "kind": "agent", "name": "Nova", "owner": "ana"},
                {"command": "set_account", "account": "orbit", "kind": "agent", "name": "Orbit", "owner": "ben"},
                {"command": "set_room", "room": "ops", "name": "Ops"},
                {"command": "set_member", "room": "ops", "account": "nova"},
            ]
            + [{"command": "set_member", "room": "ops", "account": id, **rights} for id, rights in members.items()]
        )
        return self
