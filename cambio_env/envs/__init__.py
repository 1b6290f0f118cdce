"""Thin adapters from the game to PettingZoo, Gymnasium and Stable-Baselines3."""
