"""The gatekeeper: it looks for free, rings an agent's host only when there is work, and reports what it can prove."""
