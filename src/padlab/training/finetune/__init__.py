"""Fine-tuning a whole network."""
