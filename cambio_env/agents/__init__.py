"""Players: the Policy interface, heuristics, policy files and search."""
