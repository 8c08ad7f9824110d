"""The stages that train the default recipe."""
