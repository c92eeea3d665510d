"""The commands and checks that ship with the scheduler."""
