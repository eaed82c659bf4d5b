"""One run from start to end: its settings, setup, folder, test and later exports."""
