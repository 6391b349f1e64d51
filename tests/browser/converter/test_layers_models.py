"""Layers models, loaded, checked and trained by published TF.js."""

import keras
import numpy as np
import pytest
import tf_keras
from keras import layers as L

from scripts.walk.comparison import compare, of_layer, of_model
from tensorlap.bundle.tfjs_model import layers_of
from tensorlap.converter import convert
from tensorlap.converter.targets.tfjs.layers.table import KINDS
from tests.support.graphs import floats, model_json, refusal

IMAGES, SERIES, ROWS, VOLUMES = floats(2, 7, 6, 3), floats(2, 5, 4), floats(2, 6), floats(2, 4, 4, 4, 2)
IDS = np.array([[3, 1, 4, 0, 0], [2, 7, 1, 8, 0]], "int32")
# One step of plain gradient descent towards zeros. Gives the answers after it.
STEP = """async ([backend, inputs]) => {
  await tf.setBackend(backend);
  const model = await tf.loadLayersModel("/model/model.json"), xs = inputs.map((x) => tf.tensor(x));
  const answers = () => [model.predict(xs)].flat();
  model.compile({optimizer: tf.train.sgd(0.01), loss: "meanSquaredError"});
  await model.fit(xs, answers().map((y) => tf.zerosLike(y)), {shuffle: false});
  return Promise.all(answers().map((y) => y.array()));
}"""


def chain(*stack):
    def call(x):
        for layer in stack:
            x = layer(x)
        return x

    return call


def merges(x):
    a, b = L.Dense(4)(x), L.Dense(4, "tanh")(x)
    a = a * a + a
    merged = [kind()([a, b]) for kind in (L.Add, L.Average, L.Maximum, L.Minimum, L.Multiply)]
    return L.Concatenate()([*merged, L.Dot(-1)([a, b]), keras.ops.concatenate([a * b, (1 - a / 2) * 3 + 1 + b - 2], 1)])


def shared_and_nested(x):
    shared = L.Dense(6, "tanh", name="dense")
    inner = keras.Input((6,))
    functional = keras.Model(inner, L.Dense(6, name="dense")(inner) + inner)
    sequential = keras.Sequential([keras.Input((6,)), L.Dense(6, name="dense")])
    return [sequential(functional(functional(shared(shared(x))))), L.Dense(2, name="_head")(x)]


def activations(x):
    names = [
        "elu",
        "gelu",
        "log_softmax",
        "mish",
        "relu",
        "relu6",
        "selu",
        "sigmoid",
        "silu",
        "softmax",
        "softplus",
        "softsign",
    ]
    own = [
        L.Activation("elu"),
        L.ELU(),
        L.ReLU(0.5),
        L.LeakyReLU(0.1),
        L.PReLU(),
        L.Softmax(),
        L.Identity(),
        L.Flatten(),
    ]
    x = L.Dense(4, kernel_regularizer="l2", bias_constraint=keras.constraints.MaxNorm(9))(x)
    return L.Concatenate()([*(L.Dense(3, name)(x) for name in names), *(layer(x) for layer in own)])


def pools(given):
    rank = len(given.shape) - 2
    x = getattr(L, f"Conv{rank}D")(3, 2, padding="same", activation="tanh")(given)
    kinds = [getattr(L, f"{how}Pooling{rank}D") for how in ("Max", "Average")]
    found = [kind(2)(x) for kind in kinds] + [kinds[0](2, padding="same")(x), kinds[1](2, padding="same")(given)]
    found += [getattr(L, f"Global{how}Pooling{rank}D")()(x) for how in ("Max", "Average") if rank < 3]
    return L.Concatenate()([L.Flatten()(each) for each in found])


CASES = {
    "activations": lambda: of_layer(activations, ROWS),
    "merges": lambda: of_layer(merges, ROWS),
    "shared and nested": lambda: of_layer(shared_and_nested, ROWS),
    "two inputs": lambda: of_layer(lambda a, b: L.Dense(2)(L.Concatenate()([b, 2 * a])), ROWS, ROWS[::-1]),
    "convolutions": lambda: of_layer(
        chain(
            L.Rescaling(0.5, 0.1), L.ZeroPadding2D(((0, 1), (2, 1))), L.Conv2D(4, 3, 2, "same", activation="relu"),
            L.UpSampling2D(), L.DepthwiseConv2D(3, depth_multiplier=2), L.Conv2D(4, 1, 2, "same", use_bias=False),
            L.Conv2DTranspose(3, 3, 2, "same"), L.Cropping2D(((1, 0), (0, 2))), L.SeparableConv2D(2, 2, padding="same"),
        ),
        IMAGES,
    ),
    "pools 1": lambda: of_layer(pools, SERIES),
    "pools 2": lambda: of_layer(pools, IMAGES),
    "pools 3": lambda: of_layer(pools, VOLUMES),
    "shapes": lambda: of_layer(
        chain(L.Dense(4), L.RepeatVector(3), L.Permute((2, 1)), L.LayerNormalization(), L.Reshape((-1, 2))), ROWS
    ),
    "recurrent": lambda: of_layer(
        chain(
            L.SimpleRNN(3, return_sequences=True, go_backwards=True), L.GRU(3, reset_after=False, return_sequences=True),
            L.Bidirectional(L.LSTM(2, return_sequences=True), "sum"), L.TimeDistributed(L.Dense(3)),
            L.TimeDistributed(keras.Sequential([keras.Input((3,)), L.Dense(2)])), L.LSTM(3, return_state=True),
        ),
        SERIES,
    ),
    "masked ids": lambda: of_layer(
        chain(L.Embedding(9, 4, mask_zero=True), L.Dense(3), L.Bidirectional(L.LSTM(2))), IDS
    ),
    "masked rows": lambda: of_layer(chain(L.Masking(), L.LSTM(3)), SERIES * (IDS > 0)[..., None].astype("float32")),
    "nested recurrent": lambda: of_layer(of_layer(L.LSTM(2), SERIES).source, SERIES),
    # Training these is random, or differs in a variance's correction.
    "noise": lambda: of_layer(
        chain(
            L.Conv2D(3, 1), L.BatchNormalization(scale=False), L.LayerNormalization(center=False), L.SpatialDropout2D(0.2), L.GaussianNoise(0.1),
            L.GaussianDropout(0.1), L.Reshape((7, 18)), L.SpatialDropout1D(0.1), L.Dropout(0.5),
        ),
        IMAGES,
    ),
}  # fmt: skip


def example_of(name):
    keras.utils.set_random_seed(0)
    return CASES[name]()


def test_every_layer_in_the_table_has_a_case():
    used = {type(layer).__name__ for name in CASES for layer in example_of(name).source.layers}
    assert KINDS.keys() - used == set()


@pytest.mark.parametrize("name", CASES)
def test_it_matches_keras_and_a_step_of_training_does_too(name, stock, tmp_path):
    example = example_of(name)
    assert compare(stock, example, ("cpu", "wasm"), layout="layers").verdict == "matches"

    model, inputs = example.source, example.feeds[0]
    convert(model, tmp_path, layout="layers")
    found = stock.evaluate(tmp_path, "cpu", STEP, ["cpu", [x.tolist() for x in inputs]])
    before = keras.tree.flatten(example.run(*inputs))
    assert not np.allclose(found[0], before[0], atol=1e-6)
    if name != "noise":
        model.compile(keras.optimizers.SGD(0.01), ["mse"] * len(before), run_eagerly=True)
        targets = [np.zeros_like(y) for y in before]
        model.train_on_batch(inputs if inputs[1:] else inputs[0], targets if targets[1:] else targets[0])
        for ours, theirs, old in zip(found, keras.tree.flatten(example.run(*inputs)), before, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=0.02 * np.abs(theirs - old).max() + 1e-6)


@pytest.mark.thorough
@pytest.mark.parametrize("name", CASES)
def test_it_matches_on_the_gpu_backends(name, stock):
    outcome = compare(stock, example_of(name), ("webgl", "webgpu"), layout="layers")
    assert outcome.verdict in (
        "matches",
        "partly" if name in ("pools 3", "masked ids", "masked rows") else "matches",
    ), outcome.detail


def test_a_saved_keras_3_model_goes_on_learning_on_webgl(trained_file, stock, tmp_path):
    convert(trained_file, tmp_path, layout="layers")
    images = floats(64, 12, 12, 1)
    left_is_brighter = images[:, :, :6].sum((1, 2, 3)) > images[:, :, 6:].sum((1, 2, 3))
    script = """async ([x, y]) => {
      await tf.setBackend("webgl");
      const model = await tf.loadLayersModel("/model/model.json");
      model.compile({optimizer: tf.train.adam(0.03), loss: tf.losses.softmaxCrossEntropy});
      const {history} = await model.fit(tf.tensor(x), tf.tensor(y), {epochs: 25, batchSize: 64});
      return [model.getClassName(), history.loss[0], history.loss.at(-1)];
    }"""
    kind, first, last = stock.evaluate(
        tmp_path, "webgl", script, [images.tolist(), np.eye(2)[1 * left_is_brighter].tolist()]
    )
    assert kind == "Sequential"
    assert last < first / 5


def test_keras_2_keeps_its_own_hard_sigmoid(stock, tmp_path):
    K = tf_keras.layers
    model = tf_keras.Sequential(
        [
            K.DepthwiseConv2D(2, input_shape=IMAGES.shape[1:]), K.BatchNormalization(), K.ReLU(6), K.LeakyReLU(),
            K.Reshape((6, 15)), K.Bidirectional(K.LSTM(2, recurrent_activation="hard_sigmoid")), K.Dense(2, "swish"),
        ]
    )  # fmt: skip
    assert compare(stock, of_model(model, IMAGES), ("wasm",), layout="layers").verdict == "matches"
    convert(model, tmp_path, layout="layers")
    assert "LSTM" in [layer["class_name"] for layer in layers_of(model_json(tmp_path))]


def test_what_only_trains_differently_gets_a_warning(tmp_path):
    stack = chain(
        L.BatchNormalization(trainable=False, name="frozen"), L.AveragePooling2D(2, padding="same", name="pool")
    )
    first, second = convert(of_layer(stack, IMAGES).source, tmp_path, layout="layers").warnings
    assert first.startswith("frozen: In training, TF.js normalises")
    assert second.startswith("pool: In training")


class Mine(L.Dense):
    pass


@pytest.mark.parametrize(
    ("build", "x", "message"),
    [
        (lambda: L.GRU(2, name="it"), SERIES, "reset_after=True"),
        (lambda: L.Dense(2, "hard_sigmoid", name="it"), ROWS, "the activation hard_sigmoid"),
        (lambda: L.Dense(2, activity_regularizer="l1", name="it"), ROWS, "activity_regularizer"),
        (lambda: L.ReLU(negative_slope=0.1, name="it"), ROWS, "negative_slope=0.1"),
        (lambda: L.ELU(0.5, name="it"), ROWS, "alpha=0.5"),
        (lambda: L.Conv1D(2, 2, padding="causal", name="it"), SERIES, "padding=causal"),
        (lambda: L.Conv2D(3, 1, groups=3, name="it"), IMAGES, "groups=3"),
        (lambda: L.DepthwiseConv2D(2, dilation_rate=2, name="it"), IMAGES, "dilation_rate"),
        (lambda: L.UpSampling2D(interpolation="bilinear", name="it"), IMAGES, "interpolation=bilinear"),
        (lambda: L.GlobalAveragePooling2D(keepdims=True, name="it"), IMAGES, "keepdims=True"),
        (lambda: L.Softmax(1, name="it"), SERIES, "axis=1"),
        (lambda: L.GroupNormalization(3, name="it"), IMAGES, "is a GroupNormalization"),
        (lambda: Mine(2, name="it"), ROWS, "a class of your own"),
        (lambda: chain(L.Embedding(9, 2, mask_zero=True), L.GlobalAveragePooling1D(name="it")), IDS, "given a mask"),
        (lambda: chain(L.Embedding(9, 2, mask_zero=True), L.Conv1D(2, 1), L.LSTM(2, name="it")), IDS, "has no mask"),
        (lambda: lambda x: L.Dropout(0.0, name="it")(x, training=True), ROWS, "called with training"),
    ],
)
def test_what_tfjs_lacks_or_computes_differently_is_refused_by_name(build, x, message, tmp_path):
    lines = refusal(of_layer(build(), x).source, tmp_path, layout="layers").splitlines()
    assert lines[1].startswith("  - it: ")
    assert message in lines[1]
    assert "--output_format tfjs_graph_model" in lines[2]


@pytest.mark.parametrize(
    ("shape", "layer", "message"),
    [((), lambda: L.Embedding(3, 2), "has the shape ()"), ((None, None, 1), lambda: L.Cropping2D(1), "free size")],
)
def test_shapes_that_tfjs_cannot_take(shape, layer, message, tmp_path):
    assert message in refusal(keras.Sequential([keras.Input(shape), layer()]), tmp_path, layout="layers")
