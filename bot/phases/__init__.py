"""The loop: observe an application, decide the next step, take it."""
