"""cars-retrain: learn from what an application has gathered, and publish the result if it is no worse."""
