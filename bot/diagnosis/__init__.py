"""From what the cluster shows to symptoms, evidence and model-free candidates."""
