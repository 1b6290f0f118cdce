"""Move reviews: the points that a player loses by not playing as a reference policy would."""
