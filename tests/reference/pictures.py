"""Writes the small pictures in pictures/ with Pillow, for tests/data/images.cpp."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

FOLDER = Path(__file__).with_suffix("")


def write_orientations() -> None:
    """One stored picture under each EXIF orientation, and how Pillow shows it."""
    blocks = np.arange(6, dtype=np.uint8).reshape(2, 3) * 50
    stored = Image.fromarray(blocks.repeat(8, axis=0).repeat(8, axis=1))
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        path = FOLDER / f"turned_{orientation}.jpg"
        stored.save(path, exif=exif, quality=100, optimize=True)
        ImageOps.exif_transpose(Image.open(path)).save(FOLDER / f"upright_{orientation}.png")
        if orientation == 6:
            stored.save(FOLDER / "turned_6.png", exif=exif)


def write_colour_photographs() -> None:
    """A colour JPEG, stored upright and on its side, and how Pillow shows it."""
    down, across = np.mgrid[:16, :24]
    stored = Image.fromarray(np.dstack([10 * across, 15 * down, 200 - 8 * across]).astype(np.uint8))
    for orientation in (1, 6):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        path = FOLDER / f"colour_{orientation}.jpg"
        stored.save(path, exif=exif, quality=95, subsampling=0, optimize=True)
        ImageOps.exif_transpose(Image.open(path)).save(path.with_suffix(".png"))


def write_transparent() -> None:
    """Four pixels in a row: clear, clear, half covered and covered."""
    for name, ink in (("black", 0), ("white", 255)):
        pixels = np.array([[[ink, ink, ink, alpha] for alpha in (0, 0, 51, 255)]], dtype=np.uint8)
        Image.fromarray(pixels).save(FOLDER / f"{name}_on_clear.png")


def write_other_formats() -> None:
    """Red, then blue."""
    pixels = np.array([[[255, 0, 0], [0, 0, 255]]], dtype=np.uint8)
    for extension in ("bmp", "gif", "tiff", "webp"):
        Image.fromarray(pixels).save(FOLDER / f"red_blue.{extension}")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_orientations()
    write_colour_photographs()
    write_transparent()
    write_other_formats()
