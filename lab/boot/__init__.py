"""What runs inside the seal, as its first process: one module for each group of servers."""
