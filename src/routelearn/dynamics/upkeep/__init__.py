"""Keep a route set true to the whole network as a run goes."""
