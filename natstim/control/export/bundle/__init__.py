"""All that a reviewer needs, in one folder from which every stimulus and figure can be remade."""
