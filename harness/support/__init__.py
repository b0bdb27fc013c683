"""Files, tables, hashes and progress: plumbing that knows nothing of models."""
