"""A real cluster on one machine, sample applications, and ways to break them. See docs/lab.md."""
