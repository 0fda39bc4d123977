"""Makes a safe copy of an application, deploys it in a spare namespace, and watches what it does."""
