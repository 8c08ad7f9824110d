"""Home Assistant: its entities as readings, what people do as feedback, and suggestions as entities."""
