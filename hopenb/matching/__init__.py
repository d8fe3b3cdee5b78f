"""Binary codes of a frame's cells, and template matching on them. Arrays in, arrays out."""
