"""A small shop. Each service is a module: `python3 -m shop.frontend`."""
