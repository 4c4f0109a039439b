import itertools

import numpy as np
import pytest
import torch

from packmin.torch import scatter_max, scatter_min


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


def by_loops(src, index, dim, size, sign):
    shape = (*src.shape[:dim], size, *src.shape[dim + 1 :])
    out, arg = np.zeros(shape), np.full(shape, src.shape[dim])
    for at in itertools.product(*map(range, src.shape)):
        to = (*at[:dim], index[at], *at[dim + 1 :])
        if not np.isnan(src[at]) and (arg[to] == src.shape[dim] or sign * src[at] < sign * out[to]):
            out[to], arg[to] = src[at], at[dim]
    return out.tolist(), arg.tolist()


@pytest.mark.parametrize(("scatter", "sign"), [(scatter_min, 1), (scatter_max, -1)])
@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16, torch.float, torch.double, torch.int8, torch.long])
def test_every_dim_and_broadcast_matches_plain_loops(device, scatter, sign, dtype):
    rng = np.random.default_rng(5)
    src = rng.integers(-3, 4, (4, 7, 5)).astype(float)
    if dtype.is_floating_point:
        src[rng.random(src.shape) < 0.2] = np.nan
    for dim in range(3):
        along = tuple(length if axis == dim else 1 for axis, length in enumerate(src.shape))
        for given, lined_up in [((src.shape[dim],), along), (along, along), ((4, 7), (4, 7, 1)), (src.shape,) * 2]:
            index = rng.integers(0, 4, given)
            tensors = torch.tensor(src, device=device).to(dtype), torch.tensor(index, device=device)
            out, arg = scatter(*tensors, dim - 3, dim_size=5)
            assert (out.dtype, arg.dtype, out.device.type, out.is_contiguous()) == (dtype, torch.long, device, True)
            whole = np.broadcast_to(index.reshape(lined_up), src.shape)
            assert (out.tolist(), arg.tolist()) == by_loops(src, whole, dim, 5, sign)


def test_the_size_is_by_default_one_past_the_highest_index(device):
    out, arg = scatter_max(torch.tensor([-1.0, -2, -1], device=device), torch.tensor([2, 0, 2], device=device).int())
    assert (out.tolist(), arg.tolist()) == ([-2, 0, -1], [1, 3, 0])


@pytest.mark.parametrize("shape", [(0, 3), (2, 0), (0,)])
def test_empty_tensors_succeed(device, shape):
    src, index = torch.ones(shape, device=device), torch.zeros(shape[0], dtype=torch.long, device=device)
    assert scatter_min(src, index, 0)[0].shape == (0, *shape[1:])
    out, arg = scatter_min(src, index, 0, dim_size=4)
    assert out.tolist() == arg.tolist() == torch.zeros(4, *shape[1:]).tolist()


def test_work_follows_the_data_and_not_the_shape(device):
    src, index = torch.empty(0, 2**40, device=device), torch.empty(0, dtype=torch.long, device=device)
    assert scatter_min(src, index, 0)[1].shape == (0, 2**40)


def test_the_operator_passes_pytorchs_own_checks():
    src, index = torch.tensor([[1.0, 4], [3, 2], [0, 5]], requires_grad=True), torch.tensor([1, 1, 0])
    for arguments in ((src, index, 0, 2, "min"), (src, index[:2], 1, 3, "max")):
        torch.library.opcheck(torch.ops.packmin._select.default, arguments)


def test_tracers_and_transforms_see_the_operator_and_eager_calls_pass_it_by(monkeypatch):
    from torch.fx.experimental.proxy_tensor import make_fx

    def winners(src):
        return scatter_min(src, torch.tensor([0, 0], device=src.device), dim_size=1)[1]

    rising, falling = torch.tensor([1.0, 2]), torch.tensor([2.0, 1])
    assert make_fx(winners)(rising)(falling).tolist() == [1]
    assert torch.vmap(winners)(torch.stack([rising, falling])).tolist() == [[0], [1]]
    assert winners(rising.to("meta")).shape == (1,)
    monkeypatch.setattr("packmin.torch._OPERATOR", None)
    assert winners(falling).tolist() == winners(falling.requires_grad_()).tolist() == [1]


def test_values_in_out_take_part_and_win_ties(device):
    src = torch.tensor([1.0, 5, 3], device=device, requires_grad=True)
    out = torch.tensor([2.0, 4, 3, 9], device=device)
    result, arg = scatter_min(src, torch.arange(3, device=device), out=out)
    result.sum().backward()
    assert result is out
    assert (out.tolist(), arg.tolist(), src.grad.tolist()) == ([1, 4, 3, 9], [0, 3, 3, 3], [1, 0, 0])


@pytest.mark.parametrize("dtype", [torch.half, torch.bfloat16, torch.float])
def test_the_gradient_goes_to_the_one_winner(device, dtype):
    src = torch.tensor([2, 7, 7, 7], dtype=dtype, device=device, requires_grad=True)
    out, arg = scatter_max(src, torch.tensor([0, 0, 0, 2], device=device))
    out.mul_(torch.tensor([3, 4, 5], device=device)).sum().backward()
    assert (src.grad.tolist(), arg.requires_grad) == ([0, 3, 0, 5], False)


@pytest.mark.parametrize("scatter", [scatter_min, scatter_max])
@pytest.mark.parametrize("index_shape", [(5,), (2, 5, 2)])
def test_gradcheck_passes(device, scatter, index_shape):
    random = torch.Generator().manual_seed(6)
    src = torch.randperm(20, generator=random).reshape(2, 5, 2).double().to(device).requires_grad_()
    index = torch.randint(3, index_shape, generator=random).to(device)
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda src: scatter(src, index, 1, dim_size=4)[0], src)


def test_torch_compile_takes_it_whole():
    src, index = torch.tensor([[1.0, 4], [3, 2]], requires_grad=True), torch.tensor([1, 1])
    compiled = torch.compile(lambda src: scatter_max(src, index, 0, dim_size=2)[0], backend="aot_eager", fullgraph=True)
    out = compiled(src)
    out.sum().backward()
    assert (out.tolist(), src.grad.tolist()) == ([[0, 0], [3, 4]], [[0, 1], [1, 0]])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"index": [0, 3, 1], "dim_size": 3}, IndexError, "index holds 3, which is out of range for 3 groups"),
        ({"index": [0, -1, 1]}, IndexError, "out of range"),
        ({"index": [[0, 0], [-(2**63), 0], [0, 0]]}, IndexError, "out of range"),
        ({"index": [0.0, 1.0, 1.0]}, TypeError, "index has dtype torch.float32"),
        ({"index": [0, 1]}, ValueError, r"index has shape \(2,\)"),
        ({"dim": 2}, IndexError, "dim is 2"),
        ({"dim_size": -1}, ValueError, "dim_size is -1"),
        ({"out": [[0.0]]}, ValueError, "out has shape"),
        ({"out": [[0, 0]]}, TypeError, "out has dtype"),
    ],
)
def test_a_bad_argument_is_named(device, change, error, message):
    given = {"src": [[1.0, 2.0]] * 3, "index": [0, 1, 1], "dim": 0} | change
    with pytest.raises(error, match=message):
        scatter_min(**{k: torch.tensor(v, device=device) if isinstance(v, list) else v for k, v in given.items()})


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64])
def test_an_unsigned_index_gives_the_number_of_groups(dtype):
    assert scatter_min(torch.tensor([4, 3]), torch.tensor([2, 0], dtype=dtype))[1].tolist() == [1, 2, 0]
