"""The formats of kb/."""
