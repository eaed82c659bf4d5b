"""The built-in studies. Each is a study file and the code of its report."""
