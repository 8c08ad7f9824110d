"""cars-init: an application that needs no log. All but `graph_templates` runs in the base install."""
