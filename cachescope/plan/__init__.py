"""What the same traffic would cost under other choices, and whether it keeps to a budget."""
