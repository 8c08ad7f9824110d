"""The rules of context.toml, compiled for the device. This package needs only the base install."""

from trainer.conditions.rules_file import Rules, load_rules

__all__ = ["Rules", "load_rules"]
