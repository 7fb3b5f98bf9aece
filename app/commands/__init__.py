"""The commands. They only parse and print, and import heavy packages when they run."""
