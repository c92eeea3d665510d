"""The parts of the schema that migrations cannot express, and migrating safely."""
