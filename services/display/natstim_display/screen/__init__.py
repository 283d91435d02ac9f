"""From degrees and luminance to frames on a surface."""
