# The lab user's PulseAudio or PipeWire server.
services:
  display:
    environment:
      PULSE_SERVER: unix:/run/host-user/${NATSTIM_UID:-1000}/pulse/native
    volumes:
      # The user's folder is mounted at login, which at boot comes after the container starts.
      - type: bind
        source: /run/user
        target: /run/host-user
        read_only: true
        bind: { propagation: rslave }
