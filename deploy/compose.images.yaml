# The lab's photographs, as stimgen's default corpus.
services:
  stimgen:
    environment:
      NATSTIM_SERVE_IMAGES: "${NATSTIM_CORPUS:-photos}=/images"
    volumes:
      - type: bind
        source: "${NATSTIM_IMAGES:?set NATSTIM_IMAGES in .env to the folder of photographs}"
        target: /images
        read_only: true
        bind: { create_host_path: false }
