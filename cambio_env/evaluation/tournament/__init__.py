"""Every policy against every other: who enters, the games, the journal and the ratings."""
