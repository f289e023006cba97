"""The terminal UI. It presents what the engine found, and decides nothing."""
