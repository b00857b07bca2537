"""Scores, losses and decisions, from a model's logits and some labelled nodes."""
