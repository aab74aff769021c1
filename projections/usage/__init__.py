"""What each card cost: calls and their cards, sums over time, prices, and the weekly report."""
