"""What a server has answered, as a model is shown it."""

import base64
import json
from collections.abc import Callable

import mcp_types as types

from bus.messages.conversation import Image, ToolOutput
from persistence.images import BadImage, Picture, fit
from toolchain.capture import Capture
from tools.masking import mask

MOST_IMAGES = 10


def output_of(
    result: types.CallToolResult, tool: str, keep: Callable[[Picture], Image]
) -> ToolOutput:
    images: list[Image] = []

    def shown(data: str) -> str:
        if len(images) == MOST_IMAGES:
            return f"[Left out: an image after the first {MOST_IMAGES}]"
        try:
            images.append(keep(fit(base64.b64decode(data), f"from {tool}")))
        except (BadImage, ValueError) as error:
            return f"[Left out: an image that cannot be used: {error}]"
        return images[-1].caption

    def text_of(block: types.ContentBlock) -> str:
        match block:
            case types.TextContent():
                return block.text
            case types.ImageContent():
                return shown(block.data)
            case types.ResourceLink():
                return f"[Link: {block.name}, {block.uri}]"
            case types.EmbeddedResource(resource=types.TextResourceContents() as inner):
                return f"[{inner.uri}]\n{inner.text}"
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                is_image = (blob.mime_type or "").startswith("image/")
                return shown(blob.blob) if is_image else f"[Left out: the binary data {blob.uri}]"
        return f"[Left out: {block.type}]"

    pieces = [text_of(block) for block in result.content]
    if not pieces and result.structured_content is not None:
        pieces = [json.dumps(result.structured_content, ensure_ascii=False)]
    (capture := Capture()).write(mask("\n".join(pieces)).encode(errors="replace"))
    text = capture.content().decode(errors="replace").strip() or "(no output)"
    return ToolOutput(text=text, is_error=result.is_error, images=images)
