"""What every layer uses: arrays and seeds, files, settings, tables, pages and registries."""
