"""Each module here has a Typer `app`, whose commands join `natstim`.

All of them are imported for `--help`, so each imports what it needs inside its commands.
"""
