"""The page of `seq-nodes evaluate`, and the parts that both pages use."""
