"""From source code to a first deployment: the draft that needs no model, and its rehearsal."""
