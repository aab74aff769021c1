"""Pages are capped by bytes, and still lead to every item."""

from projections.pages import PAGE_BYTES

LONG = "x" * 250_000


def ids_by_page(ledger, path, actor=None):
    pages, cursor = [], {}
    while cursor is not None:
        response = ledger.fetch(path, actor, limit=1000, **cursor)
        page = response.json()
        assert len(response.content) < PAGE_BYTES + 1000 or len(page["items"]) == 1
        pages.append([item["id"] for item in page["items"]])
        cursor = page["next"] and {"cursor": page["next"]}
    return pages


def newest_first(prefix, count):
    return [f"{prefix}{n}" for n in reversed(range(count))]


def joined(pages):
    assert len(pages) > 1
    return [id for page in pages for id in page]


def test_a_list_loads_only_the_large_things_that_it_shows(ledger, monkeypatch):
    for n in range(5):
        ledger.do("request_permission", "nova", id=f"p{n}", room="ops", tool="Write", input={"text": "x" * 2_097_000})
    log, loaded = ledger.service.log, []
    load = log.load
    monkeypatch.setattr(
        log, "load", lambda session, streams, upto: loaded.extend(streams) or load(session, streams, upto)
    )

    assert [each["id"] for each in ledger.get("/v1/permissions", limit=1000)["items"]] == ["p4"]
    assert loaded == ["permission/p4"]
    assert ids_by_page(ledger, "/v1/permissions") == [[id] for id in newest_first("p", 5)]


def test_what_an_item_shows_of_other_things_counts_too(ledger):
    ledger.do("open_window", "nova", id="w")
    for n in range(12):
        ledger.do("post_message", "ben", id=f"m{n}", room="ops", text=LONG)
        ledger.do("claim_wakes", "nova", id=f"d{n}", window="w", epoch=1)
        ledger.do("check_consumption", "nova", delivery=f"d{n}", consumed=True)

    assert joined(ids_by_page(ledger, "/v1/rooms/ops/messages")) == newest_first("m", 12)
    assert joined(ids_by_page(ledger, "/v1/deliveries", "ana")) == newest_first("d", 12)
    assert len(set(joined(ids_by_page(ledger, "/v1/wakes")))) == 12


def test_a_name_counts_each_time_that_it_is_shown(ledger):
    ledger.do("set_account", account="nova", kind="agent", name=LONG)
    ledger.do("set_account", account="ben", kind="person", name=LONG)
    for n in range(12):
        ledger.do("request_wake", "ben", id=f"w{n}", room="ops", agent="nova", text="go")
        ledger.do("request_permission", "nova", id=f"p{n}", room="ops", tool="Bash", input={})

    assert joined(ids_by_page(ledger, "/v1/wakes")) == newest_first("w", 12)
    assert joined(ids_by_page(ledger, "/v1/inbox", "cho")) == [f"pending_permission/p{n}" for n in range(12)]


def test_a_card_names_all_its_children_however_large_they_are(ledger):
    ledger.do("create_card", "ana", id="parent", room="ops", title="All")
    for n in range(40):
        ledger.do("create_card", "ana", id=f"c{n}", room="ops", title=LONG, parent="parent")

    assert ledger.get("/v1/cards/parent", "ana")["children"] == [f"c{n}" for n in range(40)]
    assert joined(ids_by_page(ledger, "/v1/cards", "ana")) == [*newest_first("c", 40), "parent"]
