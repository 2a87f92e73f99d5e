"""Makes of an image file one that every model API takes."""

import hashlib
import io
import threading
import warnings
from typing import TYPE_CHECKING, NamedTuple

from bus.messages.conversation import Image
from bus.messages.store import KeepImage

if TYPE_CHECKING:
    import PIL.Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
FILE_BYTES = 32 * 2**20
PIXELS = 64_000_000  # A small file can unpack to more than there is memory for.
EDGE = 1568  # Services scale a larger one down, and refuse one much larger.
PNG_BYTES = 500_000  # Above this it is a photograph, and every later request carries it.

_decoding = threading.Lock()  # Pillow's leniency is one switch for the whole process.


class BadImage(Exception):
    """The text names the cure."""


class Picture(NamedTuple):
    image: Image  # What messages carry, once the store has answered `keep`.
    keep: KeepImage


def fit(raw: bytes, name: str) -> Picture:
    """Always encoded anew, which proves it sound and leaves its metadata behind."""
    from PIL import Image as Pillow

    if len(raw) > FILE_BYTES:
        raise BadImage(f"{name} has over {FILE_BYTES >> 20} MiB. Crop it or scale it down.")
    drawn = _decoded(raw, name)
    drawn.thumbnail((EDGE, EDGE))
    flat = Pillow.new("RGB", drawn.size, "white")
    flat.paste(drawn, mask=drawn)
    kind = "png"
    flat.save(packed := io.BytesIO(), kind)
    if packed.tell() > PNG_BYTES:
        kind = "jpeg"
        flat.save(packed := io.BytesIO(), kind, quality=85)
    content = packed.getvalue()
    image = Image(
        name=name,
        hash=hashlib.sha256(content).hexdigest(),
        media_type=f"image/{kind}",
        width=flat.width,
        height=flat.height,
    )
    return Picture(image, KeepImage(content=content, summary=name))


def is_fitted(raw: bytes) -> bool:
    """Whether it begins as what `fit` writes does."""
    return raw.startswith((b"\x89PNG\r\n", b"\xff\xd8\xff"))


def _decoded(raw: bytes, name: str) -> "PIL.Image.Image":
    from PIL import Image as Pillow
    from PIL import ImageFile, ImageOps

    try:
        with _decoding, warnings.catch_warnings(action="ignore"):
            ImageFile.LOAD_TRUNCATED_IMAGES = True  # Viewers forgive a bad checksum on metadata.
            source = Pillow.open(io.BytesIO(raw), formats=FORMATS)
            ImageFile.LOAD_TRUNCATED_IMAGES = False
            if source.width * source.height > PIXELS:
                raise Pillow.DecompressionBombError
            upright = ImageOps.exif_transpose(source)
            if upright.mode.startswith("I"):  # 16 bits, which `convert` would clip to white.
                upright = upright.point(lambda value: value / 256)
            return upright.convert("RGBA")
    except Pillow.DecompressionBombError:
        limit = f"{PIXELS // 10**6} megapixels"
        raise BadImage(f"{name} has over {limit}. Crop it or scale it down.") from None
    except Exception as error:  # A damaged file makes a decoder raise nearly anything.
        kinds = "PNG, JPEG, GIF, WebP or BMP"
        raise BadImage(f"{name} is damaged, or is no {kinds} image. Save it again.") from error
