# Serial and USB devices. All of /dev is mounted so that a box can be plugged in again with no
# restart; the rules say which kinds of device the container may open.
services:
  display:
    volumes:
      - /dev:/dev
    device_cgroup_rules:
      - "c 188:* rw" # USB serial adapters: Cedrus pads, Minolta
      - "c 166:* rw" # USB virtual serial ports: Bits#, ColorCAL, Photo Research
      - "c 4:64 rw" # the first built-in serial port
      - "c 189:* rw" # raw USB: DATAPixx
    group_add:
      - "${DIALOUT_GID:?set DIALOUT_GID in .env to the id of the host's dialout group}"
