"""Items with known coordinates: decoding them, and testing their shape."""
