"""What users may rely on: the names in the docs, the engine's seeded games, and the files that they have stored.

These tests reach the package only as users do, so its insides may move. If one fails, mend the code: the expected
values and the stored files came from releases, and making them anew would hide the break.
"""
