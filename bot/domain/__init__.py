"""Types, ports and the choice of the next step. No I/O."""
