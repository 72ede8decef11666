"""A module for each area of the library; `harness` says how to write one."""
