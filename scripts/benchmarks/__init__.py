"""The sections of scripts/bench.

Each module here is one section. Its docstring's first line describes it, and its `run(bench)`
takes a `harness.Bench`. One that sets `SLOW = True` runs only when named, or with --all.
"""
