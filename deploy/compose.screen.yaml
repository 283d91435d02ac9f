# The host's X display, and the rig file that describes the screen and devices.
services:
  display:
    # X and the OpenGL driver pass pictures through shared memory.
    ipc: host
    # The right to raise its own priority. Capabilities would not reach a user other than root.
    ulimits:
      nice: ${NATSTIM_NICE:-30}
    environment:
      DISPLAY: "${NATSTIM_DISPLAY:-:0}"
      NATSTIM_SERVE_RIG_FILE: /natstim/rig.toml
    volumes:
      - /tmp/.X11-unix:/tmp/.X11-unix:ro
      - type: bind
        source: "${NATSTIM_RIG_FILE:?set NATSTIM_RIG_FILE in .env to the rig file}"
        target: /natstim/rig.toml
        read_only: true
        bind: { create_host_path: false }
