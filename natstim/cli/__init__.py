"""The `natstim` command."""
