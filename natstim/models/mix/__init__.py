"""`mixK`: a large soft mixture of heavy-tailed elliptical components."""
