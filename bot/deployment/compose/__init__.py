"""Reads a Compose project as the Compose specification says, into one long form."""
