"""The model that cars-init publishes. It has no trained weights. docs/models.md gives its formula."""
