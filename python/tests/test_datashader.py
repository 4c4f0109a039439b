import types

import datashader as ds
import datashader.transfer_functions as tf
import numpy as np
import pandas as pd
import pytest
from datashader.core import Canvas as TheirCanvas
from numpy.testing import assert_array_equal

import packmin.datashader
from frames import CANVAS, N_SELECTORS, SELECTORS, assert_same, everything, frame
from kinds import OnlyCudaInterface, convert, host
from packmin import _abi
from packmin.datashader import Canvas

FRAME = frame()
MODULO, BINS = ds.category_modulo("i", 3, offset=1), ds.category_binning("other", 0.2, 0.9, 4, include_under=False)


def ours(agg, source=FRAME, **changes):
    return Canvas(**CANVAS | changes, strict=True).points(source, "x", "y", agg)


def theirs(agg, source=FRAME, **changes):
    return TheirCanvas(**CANVAS | changes).points(source, "x", "y", agg)


@pytest.fixture
def passes(monkeypatch):
    """The names of the library calls that read the points."""
    names, call = [], _abi.call

    def record(name, *arguments):
        names.extend([name] if name.endswith("points") else [])
        call(name, *arguments)

    monkeypatch.setattr(_abi, "call", record)
    return names


@pytest.mark.parametrize("selector", SELECTORS + N_SELECTORS, ids=repr)
def test_a_selector_and_its_look_ups_are_datashaders_in_one_pass(selector, passes):
    agg = ds.summary(a=selector, b=ds.where(selector), c=ds.where(selector, "other"))
    assert_same(ours(agg), theirs(agg))
    assert passes == ["pkm_points"]


@pytest.mark.parametrize(
    "agg",
    [
        None,
        ds.summary(a=ds.count("v"), b=ds.any(), c=ds.any("w")),
        ds.where(ds.min("w"), "i"),
        ds.count_cat("kind"),
        ds.by("kind", ds.any("v")),
        ds.by("kind", ds.max("v")),
        ds.by("kind", ds.last_n("v", 2)),
        ds.by("kind", ds.where(ds.min("v"))),
        ds.by("kind", ds.where(ds.max_n("v", 2), "other")),
        ds.by(MODULO, ds.first("w")),
        ds.by(BINS, ds.count()),
    ],
    ids=repr,
)
def test_a_reduction_is_datashaders(agg):
    assert_same(ours(agg), theirs(agg))


@pytest.mark.parametrize(
    ("source", "changes"),
    [
        (FRAME, {"x_range": None, "y_range": None}),
        (FRAME.assign(x=5.0, y=np.nan), {"x_range": None, "y_range": None}),
        (FRAME[:0], {"y_range": None}),
        (FRAME.astype({"x": "f4"}).assign(y=FRAME.i), {"y_range": (-3, 4)}),
        (FRAME.assign(x=10 ** (FRAME.other * 4)), {"x_axis_type": "log", "x_range": (2, 5000)}),
    ],
    ids=["found", "degenerate", "empty", "float32 and int", "log"],
)
def test_ranges_and_axes_are_datashaders(source, changes):
    assert_same(ours(ds.count(), source, **changes), theirs(ds.count(), source, **changes))


def test_any_kind_of_column_gives_the_same_result_and_shades(kind):
    columns = {name: kind(FRAME[name]) for name in FRAME if name != "kind"}
    columns["kind"] = types.SimpleNamespace(codes=kind(FRAME.kind.cat.codes), categories=FRAME.kind.cat.categories)
    for agg in (everything(), ds.by(MODULO, ds.min("v")), ds.by(BINS)):
        assert_same(ours(agg, columns, y_range=None), ours(agg, y_range=None))
    agg = ds.where(ds.max("v"), "other")
    assert isinstance(ours(agg, columns).data, np.ndarray) != (type(columns["x"]).__module__ == "cupy")
    assert_array_equal(host(tf.shade(ours(agg, columns), how="linear").data), tf.shade(ours(agg), how="linear").data)


@pytest.mark.gpu
def test_a_gpu_gives_datashaders_cpu_result(gpu_kind):
    source, agg = frame(100_000), ds.where(ds.max_n("v", 3))
    assert_same(ours(agg, {name: gpu_kind(source[name]) for name in "xyv"}), theirs(agg, source))


@pytest.mark.gpu
def test_a_frame_of_gpu_columns_needs_only_their_protocol():
    class Frame:
        columns = FRAME.columns

        def __getitem__(self, name):
            if name != "kind":
                return OnlyCudaInterface(convert("cupy", FRAME[name]))
            codes = OnlyCudaInterface(convert("cupy", FRAME.kind.cat.codes))
            return types.SimpleNamespace(cat=types.SimpleNamespace(codes=codes, categories=FRAME.kind.cat.categories))

    for agg in (everything(), ds.by(MODULO)):
        assert_same(ours(agg, Frame(), x_range=None), ours(agg, x_range=None))


def test_shading_gives_datashaders_picture():
    for agg in (ds.count(), ds.count_cat("kind")):
        assert_array_equal(tf.shade(ours(agg)), tf.shade(theirs(agg)))


def test_nullable_columns_are_taken_as_if_missing_were_nan():
    plain = FRAME.assign(i=FRAME.i.where(FRAME.i != 2))
    agg = ds.summary(a=ds.count("i"), b=ds.min("i"), c=ds.where(ds.max("w"), "i"))
    assert_same(ours(agg, plain.astype({"i": "Int64", "w": "Float64", "x": "Float64"})), ours(agg, plain))


def test_where_datashader_is_wrong_packmin_is_right():
    def one_pixel(agg, **columns):
        return ours(agg, pd.DataFrame({"x": 1.0, "y": 0.0} | columns), plot_width=1, plot_height=1)

    agg = ds.summary(a=ds.min("v"), b=ds.max("w"), c=ds.where(ds.min("v")))
    assert one_pixel(agg, v=[3, 1, 2], w=[1, 2, 3]).c.item() == 1
    assert one_pixel(ds.count_cat("c"), c=pd.Categorical(["a", None, "b"])).data.tolist() == [[[1, 1]]]
    assert one_pixel(ds.where(ds.max("v")), v=[2**53, 2**53 + 1]).item() == 1
    log_axis = {"plot_width": 1000, "plot_height": 1, "x_range": (3, 3.00003), "x_axis_type": "log"}
    assert ours(None, {"x": np.float32([3]), "y": [0]}, **log_axis).data.argmax() == 0


@pytest.mark.parametrize(
    ("draw", "reason"),
    [
        (lambda canvas: canvas.points(FRAME, "x", "y", ds.mean("other")), "the reduction mean"),
        (lambda canvas: canvas.points(FRAME.reset_index().to_xarray(), "x", "y"), "a source of type Dataset"),
        (lambda canvas: canvas.line(FRAME, "x", "y"), "Canvas.line"),
    ],
)
def test_anything_else_goes_to_datashader_unless_strict(draw, reason, passes):
    assert_same(draw(Canvas(**CANVAS)), draw(TheirCanvas(**CANVAS)))
    assert passes == []
    with pytest.raises(NotImplementedError, match=reason):
        draw(Canvas(**CANVAS, strict=True))


def test_a_mapping_reaches_datashader_as_a_frame(xp):
    columns = {name: xp.asarray(FRAME[name].to_numpy()) for name in ("x", "y", "other")}
    assert_same(Canvas(**CANVAS).points(columns, "x", "y", ds.mean("other")), theirs(ds.mean("other")))


@pytest.mark.parametrize(
    ("agg", "changes", "error", "message"),
    [
        (ds.min("absent"), {}, KeyError, "absent"),
        (ds.min("kind"), {}, TypeError, "column 'kind' has dtype object"),
        (ds.min("t"), {"source": FRAME.assign(t=pd.Timestamp(0))}, ValueError, "column 't' .* must be numeric"),
        (ds.by("i"), {}, ValueError, "column 'i' must be categorical"),
        (ds.by(ds.category_modulo("v", 2)), {}, TypeError, "column 'v' .* must be an integer"),
        (ds.summary(a=ds.min_n("v", 2), b=ds.max_n("v", 3)), {}, ValueError, "the same n"),
        (ds.summary(a=ds.min("v"), b=ds.sum("v")), {}, NotImplementedError, "the reduction sum"),
        (ds.min_n("v", 257), {}, NotImplementedError, "an n above 256"),
        (None, {"x_range": (2, 1)}, NotImplementedError, "not finite and rising"),
        (None, {"y_axis_type": "log", "y_range": None}, ValueError, "logarithmic"),
        (None, {"plot_width": 0}, ValueError, "Invalid size"),
        (None, {"source": {"x": [1, 2], "y": [1]}}, ValueError, "column 'y' has shape"),
    ],
)
def test_a_bad_argument_is_named(agg, changes, error, message):
    with pytest.raises(error, match=message):
        ours(agg, **changes)


def test_install_makes_holoviews_and_hvplot_use_packmin(monkeypatch, passes):
    import holoviews as hv
    import hvplot.pandas  # noqa: F401
    from holoviews.operation.datashader import rasterize

    def plots():
        options = {"dynamic": False, "width": 10, "height": 7, "x_range": (1, 2), "y_range": (-0.3, 0.4)}
        points = hv.Points(FRAME, ["x", "y"], ["v", "other"])
        return [
            rasterize(points, aggregator=ds.count(), selector=ds.min("v"), **options).data,
            FRAME.hvplot.points("x", "y", rasterize=True, aggregator=ds.max("other"), dynamic=False).data,
        ]

    before = plots()
    assert passes == []
    monkeypatch.setattr(ds, "Canvas", ds.Canvas)
    packmin.datashader.install(strict=True)
    for after, expected in zip(plots(), before, strict=True):
        assert_same(after, expected)
    assert sorted(passes) == ["pkm_count_points", "pkm_points", "pkm_points"]
    with pytest.raises(NotImplementedError, match="mean"):
        ds.Canvas().points(FRAME, "x", "y", ds.mean("v"))
