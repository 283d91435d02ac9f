"""Running a stored session."""
