"""Loads policies/."""
