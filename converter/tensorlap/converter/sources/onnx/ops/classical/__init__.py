"""The domain ai.onnx.ml, in which scikit-learn, XGBoost and LightGBM are exported."""
