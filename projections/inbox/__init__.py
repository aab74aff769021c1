"""The inbox: what needs one account, across all its rooms."""
