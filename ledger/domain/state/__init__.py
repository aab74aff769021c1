"""Per subject: its events, the state they fold into, and the keys it is found under."""
