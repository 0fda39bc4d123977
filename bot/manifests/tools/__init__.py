"""The ways in which Argo CD turns one source into manifests."""
