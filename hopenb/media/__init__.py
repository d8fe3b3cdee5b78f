"""Files in, upright RGB frames with times out."""
