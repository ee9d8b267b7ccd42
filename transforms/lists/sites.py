"""Which pages belong to one site."""

from functools import cache, lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

# Platforms that the public suffix list leaves out. Each subdomain has its own author.
PLATFORMS = frozenset(
    """
    bandcamp.com blog.hu blog.jp blogfa.com blogg.no blogg.se blogsky.com canalblog.com
    deviantart.com dreamwidth.org exblog.jp fandom.com fc2.com ghost.io hatenablog.com itch.io
    jimdo.com jimdofree.com livejournal.com medium.com mihanblog.com narod.ru neocities.org
    over-blog.com pixnet.net seesaa.net skyrock.com squarespace.com stackexchange.com substack.com
    tistory.com tripod.com tumblr.com typepad.com ucoz.ru webnode.com weebly.com wix.com
    wordpress.com
    """.split()  # noqa: SIM905
)
# Hosts whose authors differ only in the path. No rule for a whole site may judge them.
SHARED_HOSTS = frozenset(
    """
    ameblo.jp angelfire.com archive.org archiveofourown.org blogger.com csdn.net dzen.ru
    facebook.com fanfiction.net flickr.com github.com githubusercontent.com gitlab.com google.com
    imgur.com instagram.com issuu.com linkedin.com livedoor.jp liveinternet.ru naver.com note.com
    pastebin.com patreon.com pinterest.com quora.com reddit.com scribd.com sina.com.cn t.me
    telegra.ph twitter.com vk.com wattpad.com wikipedia.org x.com youtube.com zhihu.com
    """.split()  # noqa: SIM905
)


@cache
def suffix_list() -> Any:
    """The copy that comes with the package, private suffixes such as blogspot.com included."""
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()


def ascii_host(host: str) -> str:
    """Raises `ValueError` if it cannot be spelt in ASCII."""
    host = host.strip(".").lower()
    return host if host.isascii() else host.encode("idna").decode()


@lru_cache(maxsize=256)
def host_and_path(url: str) -> tuple[str, str]:
    """In lower case, the path with its query. Both are empty for what is no URL."""
    try:
        url = url.strip()
        parts = urlsplit(url if "//" in url[:12] else f"//{url}")
        path = f"{parts.path}?{parts.query}" if parts.query else parts.path
        return ascii_host(unquote(parts.hostname or "")), unquote(path).lower().rstrip("/")
    except ValueError:
        return "", ""


@lru_cache(maxsize=4096)
def site_of(host: str) -> str | None:
    """The domain that one owner controls; None for a host that many authors share."""
    if not host or host.replace(".", "").isdecimal() or ":" in host:
        return host or None
    host = host.removeprefix("www.")
    domain = suffix_list().privatesuffix(host)
    if domain in SHARED_HOSTS or host in PLATFORMS:
        return None
    return host if domain in PLATFORMS else domain
