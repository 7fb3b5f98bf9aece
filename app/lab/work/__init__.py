"""The long work of the lab, which worker processes do while the pages go on."""
