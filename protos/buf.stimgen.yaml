# Other labs generate code from stimgen.proto, so it is held to the strictest rules.
version: v2
breaking:
  use:
    - FILE
  ignore:
    - natstim/v1/display.proto
    - natstim/v1/logger.proto
    - natstim/v1/session.proto
