"""Testing and measuring the rig."""
