"""One module for each legacy system. Writes last for as long as the mock runs."""
