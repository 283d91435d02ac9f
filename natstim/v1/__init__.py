"""Generated from protos/natstim/v1 by `make stubs`."""
