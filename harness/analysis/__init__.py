"""Pure functions of arrays: PCA, regression, distances and probes."""
