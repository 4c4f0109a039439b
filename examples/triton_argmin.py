"""The nearest point to each pixel, by a Triton kernel that fills a table of Packmin's."""

import torch
import triton
import triton.language as tl

import packmin
from packmin.triton import argmin


@triton.jit
def nearest(words: tl.tensor, pixel: tl.tensor, depth: tl.tensor, count: int) -> None:
    row = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    is_row = row < count
    argmin(words + tl.load(pixel + row, is_row), tl.load(depth + row, is_row), row, is_row)


if __name__ == "__main__":
    pixel, depth = torch.tensor([0, 2, 0], device="cuda"), torch.tensor([3.0, 5.0, 1.0], device="cuda")
    table = packmin.Table(3, torch.float32, "min", device=depth.device)
    nearest[(1,)](table.words, pixel, depth, len(depth))
    print(table.result()[1].tolist())
