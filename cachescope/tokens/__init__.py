"""Token positions: estimated from sizes, anchored to usage, and split exactly where a person looks."""
