"""Running the models over recordings, scoring them beside baselines, and reporting."""
