"""From a claim's finding to its results."""
