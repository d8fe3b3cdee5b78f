"""A query and a snapshot in, hits out."""
