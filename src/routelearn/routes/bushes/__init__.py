"""All routes without listing them: one acyclic subgraph, or bush, per origin."""
