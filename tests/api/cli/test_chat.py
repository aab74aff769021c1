import json

from tests.support.terminal import at_a_terminal, failure


def messages(server):
    return [(each["author"], each["text"], each["mentions"]) for each in server.get("/v1/rooms/ops/messages")["items"]]


def test_say_mentions_by_name_and_tells_whom_it_woke(local_server):
    said = local_server.attention("say", "@Nova", "go", "on", "--room", "ops", "--as", "ben")
    piped = local_server.attention("say", "-", "--room=ops", "--as=ben", "--json", input="\ufeff@Ana 你好\n")

    assert said.stdout == "Sent. It wakes nova.\n"
    assert json.loads(piped.stdout)["id"]
    assert messages(local_server) == [("ben", "@Ana 你好", ["ana"]), ("ben", "@Nova go on", ["nova"])]


def test_in_a_mirrored_room_say_points_to_the_platform(local_server):
    local_server.do("set_room", room="ops", mirrored=True, url="https://chat.example/ops?m={message}")

    assert "https://chat.example/ops" in failure(local_server.attention("say", "hi", "--room=ops", "--as=ana"))
    assert messages(local_server) == []


def test_chat_shows_every_unread_message_and_posts_what_is_typed(local_server):
    posts = [{"id": f"m{n}", "room": "ops", "text": f"line {n}.\x1b[2J"} for n in range(60)]
    local_server.batch([{"command": "post_message", "actor": "ben", **each} for each in posts])
    local_server.do("mark_read", "ana", room="ops", message="m14")

    replies = [("Ctrl-D leaves", "@nova yes"), ("Ana: ", "\x04")]
    status, shown = at_a_terminal(local_server.env(), "chat", "--room=ops", "--as=ana", replies=replies)

    before, _, after = shown.partition("Unread")
    assert (status, "line 4." in before, "line 5." in before, "\x1b[2J" in shown) == (0, False, True, False)
    assert all(f"line {n}." in after for n in range(15, 60))
    assert messages(local_server)[0] == ("ana", "@nova yes", ["nova"])
    assert "unread" not in [item["kind"] for item in local_server.items("ana")]
