"""Finding inputs that were not known when a case opened: by their dates, by earlier exports, or by their statistics."""
