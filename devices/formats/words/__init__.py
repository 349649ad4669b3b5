"""The words of a page, the text layer that holds them in a PDF, and the image processing that finds ink."""
