"""The control side: it holds nothing, and drives a rig through its three services."""
