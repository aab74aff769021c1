"""Per subject: what each command and deadline may do."""
