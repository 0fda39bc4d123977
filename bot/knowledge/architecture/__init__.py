"""kb/apps/APP/architecture.md: what an application is made of, from its manifests and its source."""
