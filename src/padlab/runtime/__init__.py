"""From a picture to a verdict. It imports no table, report or training library."""
