"""Find near copies and neighbouring video frames by comparing what the pictures show."""
