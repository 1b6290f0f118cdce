"""Measuring an agent in its own env, through all its wrappers: `evaluate(agent, env=...)`."""
