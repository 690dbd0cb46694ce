import pytest

from etstudio.backends.xnnpack.kernel_log import is_kernel_log, read_kernel_log


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("xnn_pf32_gemm_minmax_ukernel_32x32__neonsme2", ("gemm", "pf32", "32x32", "neonsme2", True, True)),
        (
            "xnn_pf16_igemm_minmax_ukernel_32x32c2__neonsme",
            ("igemm", "pf16", "32x32c2", "neonsme", False, True),
        ),
        (
            "xnn_qd8_f32_qc4w_gemm_minmax_ukernel_4x16c4__asm_aarch64_neondot_ld128",
            ("gemm", "qd8 f32 qc4w", "4x16c4", "neondot", False, True),
        ),
        (
            "xnn_qs8_qc8w_dwconv_minmax_fp32_ukernel_9p16c__neonv8_mla8_ld64",
            ("dwconv", "qs8 qc8w", "9p16c", "neonv8", False, False),
        ),
        (
            "xnn_x32_packw_gemm_goi_ukernel_x8__neon_ld4lane",
            ("packw gemm goi", "x32", "x8", "neon", False, False),
        ),
        (
            "xnn_f16_f32acc_rsum_ukernel__neonfp16arith_u32",
            ("rsum", "f16 f32acc", "", "neonfp16arith", False, False),
        ),
        (
            "xnn_x32_transposec_ukernel__4x4_aarch64_neon_tbl128",
            ("transposec", "x32", "4x4", "neon", False, False),
        ),
        ("xnn_pack_kai_f32_weights_and_biases", ("pack kai weights and biases", "f32", "", "", False, False)),
    ],
)
def test_a_name_is_taken_apart(name, expected):
    (kernel,) = read_kernel_log(f"Note (XNNPACK): Using gemm microkernel '{name}'.\r\n".encode() * 2)
    assert (*kernel[1:], kernel.is_sme2, kernel.is_matrix) == expected


def test_only_text_with_a_registration_is_a_log():
    line = b"01-01 12:00:00.000 7 7 I XNNPACK : Using binary microkernel 'xnn_f32_vadd_ukernel__neon_u8'.\n"
    assert is_kernel_log(b"other output\n" * 1000 + line)
    assert not any(map(is_kernel_log, (b"", b"Model executed.\n", bytes(64) + line)))
