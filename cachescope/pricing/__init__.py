"""What a provider charges."""
