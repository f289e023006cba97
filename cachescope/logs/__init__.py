"""One reader for each log format. Each yields records, and says what it had to skip."""
