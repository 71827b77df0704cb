"""What the stages exchange, and the ways to look things up in it."""
