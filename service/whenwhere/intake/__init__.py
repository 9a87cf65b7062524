"""The first stage: stream time, friendships, erasures and places. Like the others, it knows no server or clock."""
