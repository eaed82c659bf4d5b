"""The finger paper's study, which tests ColFigPhotoAttnNet across devices."""
