"""The lab in the browser. It steps a `Simulation` and reads its events; `views` draws them."""
