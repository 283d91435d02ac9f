# An Intel or AMD graphics card.
services:
  display:
    devices: [/dev/dri]
    group_add:
      - "${VIDEO_GID:?set VIDEO_GID in .env to the id of the host's video group}"
      - "${RENDER_GID:?set RENDER_GID in .env to the id of the host's render group}"
