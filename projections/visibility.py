"""What the account `:me` may see, as SQL. Each is the form for many rows of a rule in `ledger.domain.rules.rights`."""

MY_ROOMS = "SELECT room AS id FROM members WHERE account = :me"
ROOMS_I_APPROVE_IN = f"{MY_ROOMS} AND can_approve"
MY_AGENTS = "SELECT id FROM accounts WHERE owner = :me"
MY_AGENTS_AND_ME = f"{MY_AGENTS} UNION ALL SELECT :me"
AGENTS_I_KNOW = f"""
    {MY_AGENTS}
    UNION SELECT a.id FROM ({MY_ROOMS}) mine CROSS JOIN members m CROSS JOIN accounts a
    WHERE m.room = mine.id AND a.id = m.account AND a.kind = 'agent'
"""
LANES_I_WAIT_IN = """
    SELECT agent, room FROM lane_shares WHERE sender = :me AND person AND queued > 0
    UNION ALL SELECT agent, room FROM inbox_items WHERE audience = 'account/' || :me AND waits_for_agent
"""
