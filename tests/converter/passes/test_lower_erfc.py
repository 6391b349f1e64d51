import tensorflow as tf

from tensorlap.converter.passes.lower_erfc import lower_erfc
from tests.support.graphs import Subject, floats


def test_erfc_is_lowered_and_erf_is_left():
    subject = Subject(lambda x: tf.math.erfc(x) * tf.math.erf(x), floats(4, 5) * 3)
    assert lower_erfc(subject.graph).rewrites == 1
    assert (subject.ops["Erfc"], subject.ops["Erf"]) == (0, 2)
    subject.assert_same_answers()
