"""What keeps `sdo serve` running: webhooks, the watch and the keyed queue."""
