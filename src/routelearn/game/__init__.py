"""What is played: network, link costs, demand and the built-in examples."""
