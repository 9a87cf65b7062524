"""The one reader of check-ins, friendships and stops, from files and data frames."""
