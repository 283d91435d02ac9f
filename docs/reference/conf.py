"""Sphinx's settings for `make docs`."""

import natstim

project, release = "natstim", natstim.__version__
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
