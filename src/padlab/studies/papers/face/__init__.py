"""The face paper's study, which compares transformers with CNNs by ethnicity."""
