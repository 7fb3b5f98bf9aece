"""Methods on series, which read a whole system's raw time series and rank where a fault lies."""
