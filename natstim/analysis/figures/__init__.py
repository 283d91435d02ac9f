"""The figures of a report. Each function draws the tables that it is given."""
