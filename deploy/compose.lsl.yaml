# Lab Streaming Layer, for markers and gaze. Its streams are open to the whole network.
services:
  folders:
    build:
      args:
        PACKAGES: "pylsl>=1.20.1"
