"""Convert each layer, application and op of Keras, and compare it with Python in published TF.js."""
