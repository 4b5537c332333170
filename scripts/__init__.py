"""Set-up scripts. They run before anything is installed, so they use the standard library."""
