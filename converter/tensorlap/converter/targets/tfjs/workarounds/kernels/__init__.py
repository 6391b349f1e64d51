"""Ops whose kernel some backend of TF.js lacks or gets wrong, written with other ops."""
