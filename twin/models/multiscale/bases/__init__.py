"""Networks that predict the four MsFEM bases of a cell from its conductivity, and the check on them."""
