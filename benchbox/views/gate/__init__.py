"""The regression gate: sets a leaderboard beside a baseline, and trains nothing."""
