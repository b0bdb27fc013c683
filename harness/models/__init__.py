"""Finding a model, loading it, and hooking into its blocks."""
