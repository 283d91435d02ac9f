"""Starting the services on a rig, and keeping them running."""
