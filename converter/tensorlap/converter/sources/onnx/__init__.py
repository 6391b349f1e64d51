"""An ONNX file. PyTorch and Hugging Face models arrive this way too."""
