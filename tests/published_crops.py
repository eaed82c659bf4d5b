"""The crops of published models, one axis at a time, as their own descriptions give them."""

import cv2


def _span(start, length, scale, size, slides):
    low, high = (start + length / 2 + sign * length * scale / 2 for sign in (-1, 1))
    if slides and low < 0:
        low, high = 0, high - low
    if slides and high > size - 1:
        low, high = low - (high - size + 1), size - 1
    return slice(max(0, int(low)), min(size - 1, int(high)) + 1)


def unpadded(image, box, scale, *, slides):
    """Silent-Face slides, and yakhyo's code for the same networks clips."""
    (height, width), (x, y, across, down) = image.shape[:2], box
    scale = min(scale, (height - 1) / down, (width - 1) / across)
    return image[_span(y, down, scale, height, slides), _span(x, across, scale, width, slides)]


def padded(image, box, scale, border):
    x, y, across, down = box
    side = max(across, down) * scale
    left, top = int(x + across / 2 - side / 2), int(y + down / 2 - side / 2)
    inside = image[max(top, 0) : top + int(side), max(left, 0) : left + int(side)]
    above, before = max(-top, 0), max(-left, 0)
    below, after = int(side) - above - len(inside), int(side) - before - inside.shape[1]
    return cv2.copyMakeBorder(inside, above, below, before, after, border)
