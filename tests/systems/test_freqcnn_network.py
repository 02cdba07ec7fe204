import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from callmark.systems.freqcnn.geometry import Geometry, window_for
from callmark.systems.freqcnn.network import Network

TABLE_2_SHAPES = [
    (127, 48, 32),
    (63, 24, 32),
    (61, 22, 64),
    (30, 11, 64),
    (28, 9, 32),
    (28, 4, 32),
    (26, 2, 32),
    (26, 1, 32),
    (832,),
    (10,),
    (10,),
    (1,),
]
TABLE_2_PARAMETERS = [320, 18_496, 18_464, 9_248, 8_330, 110, 11]


def layer_by_layer(network, windows):
    """The slow, obvious twin: every layer's output for separate windows of (bins, frames), as in Keras."""
    outputs = [windows[..., None]]
    for index, layer in enumerate(network.convolutions):
        kernel = layer.kernel[...].swapaxes(0, 1)
        x = jax.lax.conv_general_dilated(
            outputs[-1], kernel, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        pool = (2, 2) if index < 2 or network.geometry.always_pool_frequency else (1, 2)
        outputs.append(nnx.relu(x + layer.bias[...]))
        outputs.append(nnx.max_pool(outputs[-1], pool, pool))
    outputs.append(outputs[-1].swapaxes(1, 2).reshape(len(windows), -1))
    for layer in network.dense:
        x = outputs[-1] @ layer.kernel[...] + layer.bias[...]
        outputs.append(x if layer is network.dense[-1] else nnx.elu(x))
    return outputs[1:]


def network_and_strip(geometry, frames):
    rng = np.random.default_rng(0)
    network = Network(geometry, "elu", rng)
    for layer in (*network.convolutions, *network.dense):
        layer.bias[...] = rng.normal(0, 0.1, layer.bias.shape).astype(np.float32)
    return network, rng.normal(size=(frames, geometry.bins)).astype(np.float32)


def windows_of(strip, window, stride):
    return np.lib.stride_tricks.sliding_window_view(strip, window, axis=0)[::stride]


def test_a_129_by_50_input_gives_the_shapes_and_parameters_of_table_2():
    network, strip = network_and_strip(Geometry(129, 50), 50)
    outputs = jax.eval_shape(lambda: layer_by_layer(network, strip.T[None]))
    assert [output.shape[1:] for output in outputs] == TABLE_2_SHAPES
    assert [(b.bins, b.frames, b.channels) for b in network.geometry.blocks] == TABLE_2_SHAPES[1:8:2]
    layers = [*network.convolutions, *network.dense]
    assert [layer.kernel.size + layer.bias.size for layer in layers] == TABLE_2_PARAMETERS
    assert sum(leaf.size for leaf in jax.tree.leaves(nnx.state(network, nnx.Param))) == 54_979


@pytest.mark.parametrize(
    ("geometry", "stride"),
    [
        (Geometry(129, 50), 1),
        (Geometry(129, 46), 2),
        (Geometry(129, 46, always_pool_frequency=True), 2),
        (Geometry(33, 10), 2),
        (Geometry(40, 39), 1),
        (Geometry(40, 19), 8),
        (Geometry(17, 46), 2),
    ],
)
def test_prediction_on_a_strip_equals_prediction_window_by_window(geometry, stride):
    network, strip = network_and_strip(geometry, geometry.window + 19)
    windows = windows_of(strip, geometry.window, stride)
    expected = nnx.jit(layer_by_layer)(network, windows)[-1][:, 0]
    found = nnx.jit(lambda network: network(strip[None], stride))(network)[0]
    assert np.ptp(expected) > 1e-3
    np.testing.assert_allclose(found, expected, atol=2e-5)


def test_the_gradient_on_a_strip_equals_the_gradient_window_by_window():
    network, strip = network_and_strip(Geometry(49, 46), 56)
    windows = windows_of(strip, 46, 2)
    found = nnx.jit(nnx.grad(lambda network: jnp.sin(network(strip[None], 2)).sum()))(network)
    expected = nnx.jit(nnx.grad(lambda network: jnp.sin(layer_by_layer(network, windows)[-1]).sum()))(network)
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert np.abs(theirs).max() > 0
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_blocks_are_added_while_they_fit():
    assert [len(Geometry(129, window).blocks) for window in (10, 21, 22, 45, 46, 94)] == [2, 2, 3, 3, 4, 5]


def test_the_window_follows_the_call_within_its_limits():
    assert [window_for(frames, 10, 50) for frames in (0.1, 12, 20, 40, 5000)] == [10, 10, 22, 46, 46]
    assert window_for(5, 20, 50) == 22
    assert window_for(5000, 10, 100) == 94
