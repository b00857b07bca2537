"""Accelerating a user's class, once a trial has shown that it still computes the same."""
