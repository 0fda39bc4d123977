"""SDO, the Self-Defining Operator."""
