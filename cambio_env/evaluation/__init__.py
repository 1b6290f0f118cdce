"""Duplicate-deal duels, tournaments and reports."""
