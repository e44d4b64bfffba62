"""The text interface: events as sentences, a seat's prompt, and replies parsed into actions."""
