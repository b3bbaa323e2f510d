"""From a config to the jobs it asks for. Nothing heavy is imported: this runs at every parse."""
