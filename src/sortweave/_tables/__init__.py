"""Users' files as they are really saved. Only `_names` and `_text` are free of pandas."""
