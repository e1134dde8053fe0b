"""Mathematics that more than one source needs."""
