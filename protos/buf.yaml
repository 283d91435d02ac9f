version: v2
lint:
  use:
    - STANDARD
# Against tests/released/protos.binpb. A field may go, if its name and number are reserved.
breaking:
  use:
    - WIRE_JSON
