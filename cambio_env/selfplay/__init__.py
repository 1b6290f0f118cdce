"""Self-play training and best responses. The only layer that trains, and it needs the `train` extra."""
