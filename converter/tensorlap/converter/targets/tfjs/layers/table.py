"""The layers that TF.js computes and trains as Keras does. A browser test runs each."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Kind:
    options: str = ""  # those that TF.js honours. Any other must be left at its default.
    weights: str = ""  # as TF.js names them
    renamed: str | None = None


CONV = "kernel_size strides padding activation use_bias"
RECURRENT = "units activation use_bias return_sequences return_state go_backwards dropout recurrent_dropout"
POOL = Kind("pool_size strides padding")
CELL_WEIGHTS = "kernel recurrent_kernel bias"

KINDS = {
    "Dense": Kind("units activation use_bias", "kernel bias"),
    "Embedding": Kind("input_dim output_dim mask_zero", "embeddings"),
    **dict.fromkeys(("Conv1D", "Conv2D", "Conv3D", "Conv2DTranspose"), Kind(f"filters {CONV}", "kernel bias")),
    "DepthwiseConv2D": Kind(f"depth_multiplier {CONV}", "depthwise_kernel bias"),
    "SeparableConv2D": Kind(f"filters depth_multiplier {CONV}", "depthwise_kernel pointwise_kernel bias"),
    **{f"{how}Pooling{rank}D": POOL for how in ("Max", "Average") for rank in (1, 2, 3)},
    **{f"Global{how}Pooling{rank}D": Kind() for how in ("Max", "Average") for rank in (1, 2)},
    "BatchNormalization": Kind("axis momentum epsilon center scale", "gamma beta moving_mean moving_variance"),
    "LayerNormalization": Kind("axis epsilon center scale", "gamma beta"),
    "SimpleRNN": Kind(RECURRENT, CELL_WEIGHTS),
    "LSTM": Kind(f"{RECURRENT} recurrent_activation unit_forget_bias", CELL_WEIGHTS),
    "GRU": Kind(f"{RECURRENT} recurrent_activation reset_after", CELL_WEIGHTS),
    "Bidirectional": Kind("merge_mode"),
    "TimeDistributed": Kind(),
    "Masking": Kind("mask_value"),
    "Activation": Kind("activation"),
    "Identity": Kind(renamed="Activation"),
    "ReLU": Kind("max_value"),
    "LeakyReLU": Kind("alpha negative_slope"),
    "PReLU": Kind("shared_axes", "alpha"),
    "ELU": Kind(),
    "Softmax": Kind("axis"),
    "Dropout": Kind("rate noise_shape"),
    "SpatialDropout1D": Kind("rate"),
    "SpatialDropout2D": Kind("rate", renamed="Dropout"),
    "GaussianNoise": Kind("stddev"),
    "GaussianDropout": Kind("rate"),
    "Flatten": Kind(),
    "Reshape": Kind("target_shape"),
    "Permute": Kind("dims"),
    "RepeatVector": Kind("n"),
    "ZeroPadding2D": Kind("padding"),
    "Cropping2D": Kind("cropping"),
    "UpSampling2D": Kind("size"),
    "Rescaling": Kind("scale offset"),
    **dict.fromkeys(("Add", "Average", "Maximum", "Minimum", "Multiply"), Kind()),
    "Concatenate": Kind("axis"),
    "Dot": Kind("axes"),
}
# Options that change neither the answers nor the training.
IDLE = {
    "name", "trainable", "dtype", "seed", "unroll", "implementation", "use_cudnn", "batch_input_shape", "input_length",
    "synchronized", "layer", "backward_layer", "zero_output_for_mask", "renorm_momentum",
}  # fmt: skip
# What TF.js does where it has no such option. Failing an entry here, an option must be off: None, False or 0.
FIXED: dict[str, Any] = {
    "data_format": "channels_last",
    "dilation_rate": 1,
    "groups": 1,
    "interpolation": "nearest",
    "alpha": 1,
}
ACTIVATIONS = {
    "elu", "gelu", "linear", "log_softmax", "mish", "relu", "relu6", "selu", "sigmoid", "softmax", "softplus",
    "softsign", "swish", "tanh",
}  # fmt: skip
RECURRENT_KINDS = {"SimpleRNN", "LSTM", "GRU", "Bidirectional"}
# These hand a mask on in TF.js as in Keras; and these read none in either, and end it.
KEEP_MASKS = {"Activation", "Dense", "Dropout", "LayerNormalization", "ReLU", "SpatialDropout1D"}
DROP_MASKS = {"Conv1D", "Flatten", "GlobalMaxPooling1D", "MaxPooling1D", "AveragePooling1D", "Reshape"}
