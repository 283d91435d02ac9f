"""The models of the visual cortex reviewed by Hyvärinen (2010)."""
