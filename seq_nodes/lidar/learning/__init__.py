"""Training the shipped networks on simulated scans. Only this imports torch."""
