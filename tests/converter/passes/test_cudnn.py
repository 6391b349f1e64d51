"""cuDNN's ops cannot run here. Keras 2 writes them for its own layers, whose plain kernels give the right answers."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tf_keras.src.layers.rnn.cudnn_gru import CuDNNGRU
from tf_keras.src.layers.rnn.cudnn_lstm import CuDNNLSTM
from tf_keras.src.layers.rnn.lstm import gpu_lstm

from tensorlap.converter import convert
from tests.support.graphs import floats, function_of, reference_of, refusal


@pytest.mark.parametrize(("on_gpu", "plain"), [(CuDNNLSTM, "LSTM"), (CuDNNGRU, "GRU")])
def test_a_saved_model_of_cudnn_ops_gives_the_answers_of_the_plain_layer(on_gpu, plain, tmp_path):
    options = {"units": 3, "return_sequences": True, "input_shape": (5, 2)}
    module = tf.Module()
    model, same = (
        tf_keras.Sequential([on_gpu(**options)]),
        tf_keras.Sequential([getattr(tf_keras.layers, plain)(**options)]),
    )
    model.set_weights([floats(*weight.shape, seed=seed) for seed, weight in enumerate(model.weights)])
    model.save_weights(tmp_path / "weights.h5")
    same.load_weights(tmp_path / "weights.h5")
    module.weights = model.weights
    tf.saved_model.save(module, str(tmp_path / "saved"), function_of(model, floats(1, 5, 2)))
    assert b"CudnnRNN" in (tmp_path / "saved/saved_model.pb").read_bytes()

    report = convert(tmp_path / "saved", tmp_path / "out")
    assert "run on CUDA alone" in report.warnings[0]
    for inputs, outputs in reference_of(report.path):
        np.testing.assert_allclose(*outputs.values(), same(*inputs.values()), atol=1e-5)


def test_rows_of_different_lengths_keep_their_last_state(tmp_path):
    layer, x, lengths = tf_keras.layers.LSTM(3, return_state=True), floats(2, 5, 2), np.int32([5, 2])
    _, *expected = layer(x, mask=tf.sequence_mask(lengths))
    zeros = tf.zeros([2, 3])

    def formula(x, lengths):
        return gpu_lstm(x, zeros, zeros, *layer.weights, None, False, False, lengths, True)[2:4]

    report = convert(function_of(formula, x, lengths, free=()), tmp_path, samples={"x0": x, "x1": lengths})
    np.testing.assert_allclose(list(reference_of(report.path)[0][1].values()), expected, atol=1e-5)


def test_a_stack_of_layers_in_one_op_is_refused(tmp_path):
    def formula(x):
        return tf.raw_ops.CudnnRNN(
            input=x, input_h=tf.zeros([2, 1, 2]), input_c=tf.zeros([2, 1, 2]), params=floats(96)
        )[0]

    assert "not a single LSTM or GRU layer" in refusal(function_of(formula, floats(5, 1, 2)), tmp_path)
