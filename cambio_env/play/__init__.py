"""Games at which a person plays."""
