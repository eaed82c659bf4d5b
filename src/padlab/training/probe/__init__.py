"""Linear probing: fitting a linear head on a frozen backbone."""
