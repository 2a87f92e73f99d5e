"""Finding the images that a message names, and fitting them for a model."""

import io
import os

import pytest
from PIL import Image

from actors.gateway.messages_api import Messages
from actors.gateway.payload import Payload
from actors.step.room import Room
from bus.messages.conversation import EpochOpened, ToolFinished, ToolOutput
from bus.messages.policy import Policy, Rule
from bus.messages.settings import Provider
from persistence.errors import ConfigError
from persistence.images import BadImage, fit
from tests.support.host import Bench
from tools.tool import ToolError
from ui.images import named_in, pictures_for


def packed(image, kind="png", **options):
    image.save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def seen(raw):
    return Image.open(io.BytesIO(fit(raw, "x").keep.content))


@pytest.mark.parametrize(
    "text",
    [
        "see @my shot.PNG.",
        "看看my shot.PNG这张图",
        "('{folder}/my shot.PNG')",
        "{folder}/my\\ shot.PNG is wrong",
        "file://{folder}/my%20shot.PNG",
    ],
)
def test_a_path_is_found_however_it_was_typed_or_dragged(tmp_path, text):
    for name in ("my shot.PNG", "shot.PNG", "other.png"):
        (tmp_path / name).touch()
    text = f"Not gone.png, other.png.bak, mother.png or https://a.test/other.png\n{text}"
    assert list(named_in(text.format(folder=tmp_path), [tmp_path])) == [tmp_path / "my shot.PNG"]


def test_what_is_sent_is_small_upright_and_as_a_person_sees_it():
    noise = Image.frombytes("RGB", (2000, 500), os.urandom(3 * 2000 * 500))
    exif = Image.Exif()
    exif[0x0112] = 6  # Turned by a quarter.
    photo = seen(packed(noise, "jpeg", exif=exif))
    assert (photo.format, photo.size, dict(photo.getexif())) == ("JPEG", (392, 1568), {})
    assert seen(packed(Image.new("RGBA", (2, 2)))).getpixel((0, 0)) == (255, 255, 255)
    assert seen(packed(Image.new("I;16", (2, 2), 0x8000))).getpixel((0, 0)) == (128, 128, 128)
    for kind in ("gif", "webp", "bmp"):
        assert seen(packed(Image.new("RGB", (5000, 1)), kind)).size == (1568, 1)


def test_a_bad_image_is_named_and_left_out(tmp_path):
    with pytest.raises(BadImage, match="over 64 megapixels"):
        fit(packed(Image.new("1", (9000, 9000))), "huge.png")
    with Bench(tmp_path) as bench:
        cut = bench.put("cut.png", packed(Image.effect_noise((99, 99), 50))[:2000])
        with pytest.raises(ToolError, match=r"cut\.png is damaged"):
            bench.call("read", path="cut.png")
    notes = []
    assert pictures_for("see cut.png", [tmp_path], notes.append) == [] and "damaged" in notes[0]
    policy = Policy(project=str(tmp_path), rules=[Rule(action="deny", tool="read", pattern="c*")])
    pictures_for("see cut.png", [tmp_path], notes.append, (), policy)
    assert "forbids reading" in notes[1]
    with pytest.raises(ConfigError, match="damaged"):
        pictures_for("", [], notes.append, [cut])


def test_an_image_takes_room_until_it_is_trimmed_and_can_then_be_read_again(tmp_path):
    with Bench(tmp_path) as bench:
        bench.put("a.png", packed(Image.new("RGB", (1500, 1000))))
        output = bench.call("read", path="a.png")
        again = bench.call("read", path=output.text.rstrip("]").split()[-1])
    assert again.images[0].hash == output.images[0].hash
    turn = ToolFinished(conversation="c", position=0, call="1", name="read", output=output)
    with_image, without = Room(), Room()
    with_image.add(turn)
    without.add(turn.model_copy(update={"output": ToolOutput(text=output.text)}))
    assert round(with_image.tokens - without.tokens) == 2000

    def request(trimmed_to):
        epoch = EpochOpened(
            conversation="c", epoch=0, role="main", system="", tools=[], trimmed_to=trimmed_to
        )
        dialect = Messages("m", Provider(api="anthropic", base_url=""))
        return Payload("m", dialect, [epoch, turn], bench.host.artifacts.get).request({})

    assert b"base64" in request(0)
    assert b"base64" not in request(1) and output.text.encode() in request(1)
