"""What release 0.1.0 promised: its names, its seeded results and its files.

These tests reach the package only as users do, so its insides may move. If one fails, mend the code: the expected
values and the stored files came from that release, and making them anew would hide the break.
"""
