"""Splits the difference between two revisions into small undos, and finds the few that matter."""
