"""The bundle format: its manifest, its catalogue, and where its files are."""
