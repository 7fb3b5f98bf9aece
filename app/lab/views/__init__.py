"""The parts of the lab's page. Each draws a `Session`, and passes clicks on to it."""
