# An NVIDIA graphics card. The host needs the NVIDIA Container Toolkit.
services:
  display:
    environment:
      NVIDIA_DRIVER_CAPABILITIES: graphics,display,utility
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
