"""ColFigPhotoAttnNet across devices."""
