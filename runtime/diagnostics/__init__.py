"""Checking and timing a bundle on the machine that runs it."""
