"""What Chromium and WeasyPrint share."""
