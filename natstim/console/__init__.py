"""A page on the control PC that runs sessions, through the same code as the commands."""
