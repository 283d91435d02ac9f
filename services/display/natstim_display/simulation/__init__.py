"""The parts that the simulated rig plugs in for a monitor, a person and the passing of time."""
