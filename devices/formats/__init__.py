"""What several functions know about file formats. Nothing here imports a function."""
