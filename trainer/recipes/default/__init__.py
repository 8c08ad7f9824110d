"""The default recipe. docs/models.md gives its formula."""
