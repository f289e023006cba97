"""Recording calls as they happen: through a proxy, or inside the program that makes them."""
