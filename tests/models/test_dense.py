import numpy as np
import pytest

from uno_agents.models.kernels.dense import dense


def layer(inputs, units, rows=9):
    """Rows of which about half are zero, and a weight and a bias for them."""
    rng = np.random.default_rng(inputs * units)
    shapes = (rows, inputs), (units, inputs), (units,)
    values, weight, bias = (rng.standard_normal(shape, np.float32) for shape in shapes)
    return values * (rng.random(values.shape) < 0.5), weight, bias


@pytest.mark.parametrize("units", [1, 8, 31, 64, 65, 160])
@pytest.mark.parametrize("inputs", [1, 7, 64, 100, 411])
def test_a_layer_is_the_matrix_product_and_no_row_depends_on_another(inputs, units):
    values, weight, bias = layer(inputs, units)
    outputs = dense(values, weight, bias, False)
    np.testing.assert_allclose(outputs, values.astype(float) @ weight.T + bias, atol=1e-4)
    assert np.array_equal(dense(values, weight, bias, True), outputs.clip(0))
    alone = [dense(row[None], weight, bias, False)[0] for row in values]
    assert np.array_equal(alone, outputs)


def test_a_relu_lets_nan_through_to_its_own_row_only():
    values, weight, bias = layer(70, 20)
    values[3, 69] = np.nan
    assert np.isnan(dense(values, weight, bias, True)).sum(1).tolist() == [0, 0, 0, 20, *[0] * 5]


def test_no_rows_give_no_outputs():
    assert dense(*layer(70, 20, rows=0), True).shape == (0, 20)


def test_weights_of_another_shape_are_refused():
    values, weight, bias = layer(70, 20)
    for others in ((weight[:, 1:].copy(), bias), (weight, bias[1:])):
        with pytest.raises(ValueError, match="do not fit"):
            dense(values, *others, True)
