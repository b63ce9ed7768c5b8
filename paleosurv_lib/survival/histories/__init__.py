"""From a species table to what the default model knows of each species."""
