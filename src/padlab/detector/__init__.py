"""The detector folder, scoring with it, calibrating it, and importing one."""
