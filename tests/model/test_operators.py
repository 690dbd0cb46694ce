import pytest

from etstudio.model.operators import Category, category_of
from tests.support import profile


@pytest.mark.parametrize(
    ("op", "category"),
    [
        ("convolution", Category.CONVOLUTION),
        ("convert", Category.QUANTIZATION),
        ("convolve_my_way", Category.OTHER),
        ("addmm", Category.MATRIX),
        ("add", Category.ELEMENTWISE),
        ("index_add", Category.DATA_MOVEMENT),
        ("_softmax", Category.ACTIVATION),
        ("max", Category.REDUCTION),
        ("max_pool2d_with_indices", Category.POOLING),
        ("copy_", Category.DATA_MOVEMENT),
        ("_to_dim_order_copy", Category.DATA_MOVEMENT),
        ("dequantize_per_tensor", Category.QUANTIZATION),
        ("quantized_conv2d_nhwc_per_tensor", Category.CONVOLUTION),
        ("custom_sdpa", Category.ATTENTION),
        ("sym_size", Category.SIZES),
        ("", Category.OTHER),
        ("a\nb", Category.OTHER),
    ],
)
def test_a_category_comes_from_the_whole_name(op, category):
    assert category_of(op) == category


@pytest.mark.parametrize("case", ["llama_xnnpack", "llm_8da4w", "mobilenet_int8", "convnet_xnnpack"])
def test_every_operator_that_real_models_run_has_one(case):
    method = profile(case).default_method
    ops = {*method.instructions.op, *method.kernels.op} - {""}
    assert {op for op in ops if category_of(op) == Category.OTHER} == set()
