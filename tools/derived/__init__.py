"""A module for each topic, whose `tables()` returns the tables that it derives."""
