"""All around the algorithm: a budget, a folder, logs, and several processes."""
