# The simulated rig: the display draws off screen, and a simulated observer answers.
services:
  display:
    environment:
      NATSTIM_SERVE_SIMULATE: "1"
