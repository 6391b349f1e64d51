"""Speed and memory, as ratios measured side by side. docs/figures.md and docs/speed.md have the current figures."""
