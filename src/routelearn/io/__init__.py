"""Read networks, demand and tables as the field's tools write them, and write link results."""
