"""The policies that place a person's box: the learned one and the paper's."""
