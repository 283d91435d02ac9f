"""A package, so that the rig and the browser that these tests share end with them."""
