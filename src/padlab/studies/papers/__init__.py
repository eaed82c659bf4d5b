"""The two papers, each as a study file and its report."""
