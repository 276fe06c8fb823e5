"""Results as JSON, words and HTML pages."""
