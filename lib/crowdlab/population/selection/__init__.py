"""Who is more likely to be seen, and what that does to shares."""
