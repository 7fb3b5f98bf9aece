"""These modules find and read the times in a file, and put its samples on a regular grid."""
