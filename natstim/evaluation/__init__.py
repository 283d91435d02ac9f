"""Judging models and stimuli with classifiers that learn what tells them from photographs."""
