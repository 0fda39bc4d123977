"""Reads, renders, compares and edits manifests."""
