"""Training language models: on whole rounds, or on single decisions."""
