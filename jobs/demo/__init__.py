"""Example stores and jobs for `serve --demo`."""

from jobs.demo.examples import install_demo

__all__ = ["install_demo"]
