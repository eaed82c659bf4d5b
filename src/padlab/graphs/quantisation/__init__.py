"""Making an fp32 classifier graph smaller and faster by quantising it."""
