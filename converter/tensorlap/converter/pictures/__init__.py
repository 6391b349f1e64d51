"""From a picture to a model's input. web/runtime/pictures/ takes the same steps in the browser."""
