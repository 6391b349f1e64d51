"""Models that are in TF.js's format already. They are not loaded, but adopted: see targets/tfjs/adoption.py."""
