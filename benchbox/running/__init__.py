"""Carries out a plan: load, split, fit, test the winners, and record each row as it ends."""
