"""A log and its items in numeric form, and batches cut from them."""
