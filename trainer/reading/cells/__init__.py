"""The text of cells as numbers and times, however people and spreadsheets spell them."""
