"""Simulate prints, screens and finger photos. They are no evidence about real attacks."""

from padlab.data.synthetic.finger_set import write_finger_set

__all__ = ["write_finger_set"]
