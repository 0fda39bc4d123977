"""Commands and settings; the only place where adapters are built."""
