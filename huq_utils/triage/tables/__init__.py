"""A user's table as labels, scores and groups, and the decisions file in both directions."""
