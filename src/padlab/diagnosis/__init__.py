"""A private page of the captures that a detector got wrong, and of what moved their scores."""
