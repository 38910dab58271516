"""Tables, plots and pages, made from a results folder alone."""
