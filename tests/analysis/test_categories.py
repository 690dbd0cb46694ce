import pytest

from etstudio.analysis import categories
from etstudio.analysis.categories import category_of
from tests.support import profile


@pytest.mark.parametrize(
    ("op", "category"),
    [
        ("convolution", categories.CONVOLUTION),
        ("convert", categories.QUANTIZATION),
        ("convolve_my_way", categories.OTHER),
        ("addmm", categories.MATRIX),
        ("add", categories.ELEMENTWISE),
        ("index_add", categories.DATA_MOVEMENT),
        ("_softmax", categories.ACTIVATION),
        ("max", categories.REDUCTION),
        ("max_pool2d_with_indices", categories.POOLING),
        ("copy_", categories.DATA_MOVEMENT),
        ("_to_dim_order_copy", categories.DATA_MOVEMENT),
        ("dequantize_per_tensor", categories.QUANTIZATION),
        ("quantized_conv2d_nhwc_per_tensor", categories.CONVOLUTION),
        ("custom_sdpa", categories.ATTENTION),
        ("sym_size", categories.SIZES),
        ("", categories.OTHER),
        ("a\nb", categories.OTHER),
    ],
)
def test_a_category_comes_from_the_whole_name(op, category):
    assert category_of(op) == category


@pytest.mark.parametrize("case", ["llama_xnnpack", "llm_8da4w", "mobilenet_int8", "convnet_xnnpack"])
def test_every_operator_that_real_models_run_has_one(case):
    method = profile(case).default_method
    ops = {*method.instructions.op, *method.kernels.op} - {""}
    assert {op for op in ops if category_of(op) == categories.OTHER} == set()
