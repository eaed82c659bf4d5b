"""One run from start to end: settings, plan, folder, testing, and exporting again."""
