"""Fonts for names in scripts that Matplotlib's own font lacks."""

from functools import cache

from matplotlib import font_manager

# Those that Linux distributions, macOS and Windows come with, for Chinese, Japanese and Korean.
_EAST_ASIAN = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
    "IPAGothic",
    "IPAexGothic",
    "NanumGothic",
    "PingFang SC",
    "Hiragino Sans GB",
    "Hiragino Sans",
    "Apple SD Gothic Neo",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "SimHei",
    "Yu Gothic",
    "MS Gothic",
    "Malgun Gothic",
)


@cache
def font_families() -> list[str]:
    """Matplotlib takes each character from the first of these that has it."""
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return ["sans-serif", *(name for name in _EAST_ASIAN if name in installed)]
