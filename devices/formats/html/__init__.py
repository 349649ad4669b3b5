"""What Chromium and WeasyPrint share: the HTML of a web page or a Markdown file, and the files that it may load."""
