"""Each family of masked attention, forward and backward, against dense attention."""

import math

import numpy as np
import pytest
import torch
from helpers.masked import assert_close, check, differentiate, distances, draw, expect

from sparse_gpu import Mask, attention, mask
from sparse_gpu._ops.masks import Parts

# The lengths of the queries and of the keys.
LENGTHS = [(128, 128), (1, 1), (1, 333), (200, 77), (77, 200), (450, 450)]


def make_mixture(place, rows, cols, members=(1, 1)):
    """Full tiles, partial ones and scattered entries, with some empty rows and columns."""
    kinds = torch.randint(4, (*members, rows // 64 + 1, cols // 64 + 1), device=place)
    chances = torch.tensor([0, 0.005, 0.4, 1], device=place)[kinds]
    chances = chances.repeat_interleave(64, 2).repeat_interleave(64, 3)[..., :rows, :cols]
    allowed = torch.rand_like(chances) < chances
    allowed[..., 70:73, :] = allowed[..., 5:6] = False
    return allowed


def test_windows(kernel, place):
    for rows, cols in LENGTHS:
        operands, past = draw(place, rows, cols), distances(place, rows, cols)
        check(mask(), past == past, operands)
        check(mask(causal=True), past <= 0, operands)
        check(mask(causal=True, window=150), (past <= 0) & (past > -150), operands)
        check(mask(window=9), past.abs() < 9, operands)
        check(Mask(Parts(), reach=(-3, 1000)), past >= 3, operands)
        check(Mask(Parts(), reach=(-5, 2)), past != past, operands)


def test_documents(kernel, place):
    for rows, cols in LENGTHS:
        operands = draw(place, rows, cols, batch=2)
        in_order = (torch.rand(2, cols, device=place) < 0.005).cumsum(1)
        for keys in in_order, torch.randint(-1, 2, (1, cols), device=place) << 40:
            queries = keys[:, torch.linspace(0, cols - 1, rows).long()]
            same = (queries[:, :, None] == keys[:, None])[:, None]
            check(mask(documents=(queries, keys)), same, operands)
            causal = same & (distances(place, rows, cols) <= 0)
            check(mask(documents=(queries, keys), causal=True), causal, operands)


@pytest.mark.parametrize("members", [(1, 1), (2, 1), (1, 4), (2, 4)], ids=str)
def test_tiles_and_scattered_entries_with_shared_heads(kernel, place, members):
    for rows, cols in LENGTHS:
        allowed = make_mixture(place, rows, cols, members)
        operands = draw(place, rows, cols, heads=(4, 2), batch=2)
        check(mask(allowed), allowed, operands)
        check(mask(allowed, causal=True), allowed & (distances(place, rows, cols) <= 0), operands)


@pytest.mark.parametrize(
    ("dtype", "widths"),
    [
        (torch.float16, (32, 32)),
        (torch.bfloat16, (80, 80)),
        (torch.float16, (128, 128)),
        (torch.bfloat16, (192, 128)),
        (torch.bfloat16, (256, 256)),
    ],
    ids=str,
)
def test_widths(kernel, place, dtype, widths):
    if place == "cpu" and widths[0] > 128:
        widths = widths[0] // 8, widths[1] // 8  # The host's loops are slow to compile.
    allowed = make_mixture(place, 300, 520)
    check(mask(allowed), allowed, draw(place, 300, 520, dtype, (2, 1), widths=widths))


@pytest.mark.parametrize(
    ("dtype", "widths"),
    [(torch.float32, (64, 16)), (torch.float64, (7, 3)), (torch.bfloat16, (1, 20))],
    ids=str,
)
def test_what_tensor_cores_do_not_take(place, dtype, widths):
    allowed = make_mixture(place, 200, 150)
    for scale in None, -0.3, 0.0:
        check(mask(allowed), allowed, draw(place, 200, 150, dtype, widths=widths), scale=scale)


def test_layouts(kernel, place):
    allowed = make_mixture(place, 130, 190)
    operands = draw(place, 130, 190, heads=(3, 3), batch=2)
    interleaved = [it.transpose(1, 2).contiguous().transpose(1, 2) for it in operands]
    for it in check(mask(allowed), allowed, interleaved):
        assert it.transpose(1, 2).is_contiguous()
    check(mask(allowed), allowed, [it.mT.contiguous().mT for it in operands])
    check(mask(allowed), allowed, [torch.cat([it, it], 3)[..., 64:] for it in operands])
    if kernel != "wgmma":  # TMA takes no stride of 0.
        check(mask(allowed), allowed, [it[:1].expand(2, -1, -1, -1) for it in operands])


@pytest.mark.parametrize("softcap", [None, 1.5])
def test_alibi_and_softcap(kernel, place, softcap):
    allowed, slopes = make_mixture(place, 150, 260), torch.tensor([0.02, 0.3], device=place)
    check(mask(allowed), allowed, draw(place, 150, 260), alibi=slopes, softcap=softcap)


def test_dropout(kernel, place):
    allowed, operands = make_mixture(place, 150, 260), draw(place, 150, 260, heads=(2, 1), batch=2)
    bits = np.uint64(7) + np.arange(1, 4 * 150 * 260 + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> shift) * factor
    factors = torch.tensor((bits >> 32 >= 2**30) / 0.75, device=place).view(2, 2, 150, 260)
    found = differentiate(lambda *it: attention(mask(allowed), *it, dropout=0.25, seed=7), operands)
    assert_close(found, expect(allowed, operands, factors=factors), torch.bfloat16)


@pytest.mark.parametrize("poison", [math.nan, math.inf, 3e38])
def test_what_is_masked_out_reaches_nothing(kernel, place, poison):
    allowed, operands = make_mixture(place, 200, 300), draw(place, 200, 300)
    allowed[..., :64, :64] = torch.rand(64, 64, device=place) < 0.5
    allowed[..., 5] = allowed[..., 9, :] = False
    exact = expect(allowed, operands)
    for at, row in enumerate((9, 5, 5, 9)):
        operands[at][:, :, row] = poison
    found = differentiate(lambda *it: attention(mask(allowed), *it), operands)
    assert_close(found, exact, torch.bfloat16)
    assert not any(it[:, :, row].any() for it, row in zip(found, (9, 9, 5, 5), strict=True))


def test_a_nan_reaches_only_the_queries_that_see_it(kernel, place):
    q, k, v, _ = draw(place, 200, 200)
    v[:, :, 100, 3] = math.nan
    out = attention(mask(causal=True), q, k, v)
    expected = torch.zeros_like(out, dtype=torch.bool)
    expected[:, :, 100:, 3] = True
    assert torch.equal(out.isnan(), expected)


def test_huge_scores(kernel, place):
    q, k, v, grad = draw(place, 130, 130)
    allowed, operands = distances(place, 130, 130) <= 0, (q * 3e4, k * 3e4, v, grad)
    out = attention(mask(causal=True), *operands[:3])
    assert_close([out], expect(allowed, operands), torch.bfloat16)


def test_keys_and_values_that_share_an_offset(kernel, place):
    q, k, v, grad = draw(place, 200, 1500)
    allowed = make_mixture(place, 200, 1500)
    past, operands = distances(place, 200, 1500), (q, k + 8, v + 2, grad)
    check(mask(allowed), allowed, operands)
    check(mask(causal=True), past <= 0, operands)
    check(mask(window=5), past.abs() < 5, operands)


def test_every_run_gives_the_same_bits(kernel, place):
    made, operands = mask(make_mixture(place, 500, 500)), draw(place, 500, 500, heads=(4, 1))
    first, second = (differentiate(lambda *it: attention(made, *it), operands) for _ in range(2))
    assert all(map(torch.equal, first, second))


def test_no_queries_or_no_keys(place):
    for batch, rows, cols in (1, 0, 9), (1, 9, 0), (0, 9, 9), (1, 0, 0):
        operands = draw(place, rows, cols, batch=batch)
        for made in mask(causal=True), mask(torch.ones(rows, cols, dtype=torch.bool, device=place)):
            found = differentiate(lambda *it, made=made: attention(made, *it), operands)
            assert [it.shape for it in found] == [operands[at].shape for at in (3, 0, 1, 2)]
            assert not any(it.any() for it in found)
