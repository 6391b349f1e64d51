"""Models of scikit-learn, XGBoost and LightGBM, by way of their ONNX exporters."""
