"""What comes in and goes out, as it stands on the public topics."""
