"""One budgeted tool loop, and the roles that run on it."""
