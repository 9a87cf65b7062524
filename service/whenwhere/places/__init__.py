"""The regions that check-ins and meetings are counted in."""
