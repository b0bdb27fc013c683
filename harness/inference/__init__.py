"""Forward passes, edits and read-outs, and their way through the cache."""
