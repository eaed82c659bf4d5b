"""A linear head on a frozen backbone."""
