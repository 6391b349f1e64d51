"""The bundle on disk: its manifest, its TF.js model, and the code that loads it in an app."""
