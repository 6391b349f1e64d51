"""Speed and memory, as ratios measured side by side. docs/speed.md and docs/internals/figures.md give the results."""
