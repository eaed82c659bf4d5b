"""From a user's tables to one validated `Selection`. Every question to the user is asked here."""
