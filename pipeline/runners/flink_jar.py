"""The jars of a Flink job: Beam's runner, and a small one with the pipeline.

Beam's job server would do the same, but takes jobs from anyone who can reach this machine.
"""

import json
import re
import struct
import zipfile
from pathlib import Path
from typing import Any

from classifiers.files import model_file
from crawlmill.errors import UserError

BUILT_JAR = Path(__file__).resolve().parents[2] / "build" / "flink-job-server.jar"
MAIN_CLASS = "org.apache.beam.runners.flink.FlinkPipelineRunner"

_SERVERS = "org/apache/beam/sdk/fn/server/ServerFactory$InetSocketAddressServerFactory.class"
_BUILDER = b"org/apache/beam/vendor/grpc/v1p69p0/io/grpc/netty/NettyServerBuilder"
_CONSTANT_BYTES = {3: 4, 4: 4, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2, 18: 4}


def runner_jar(named: str | None, flink_version: str) -> Path:
    """The jar that the user names, or that `make flink-jar` built, or else Beam's own."""
    from apache_beam.utils.subprocess_server import JavaJarServer

    if named:
        return model_file(named if "://" in named else str(Path(named).expanduser().absolute()))
    if BUILT_JAR.is_file() and flink_version == "1.20":
        return BUILT_JAR
    url = JavaJarServer.path_to_beam_jar(f":runners:flink:{flink_version}:job-server:shadowJar")
    try:
        return model_file(url)
    except UserError as error:
        raise UserError(
            f"{error}; build the jar with `make flink-jar`, and name it with --flink_job_server_jar"
        ) from None


def write_pipeline_jar(path: Path, pipeline: Any, options: Any, servers: bytes | None) -> None:
    """In the layout that Beam's `PortablePipelineJarUtils` reads."""
    from apache_beam.runners.portability.abstract_job_service import UberJarBeamJob as Layout
    from apache_beam.runners.portability.portable_runner import JobServiceHandle
    from google.protobuf.json_format import MessageToJson

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as jar:
        jar.writestr(Layout.PIPELINE_MANIFEST, json.dumps({"defaultJobName": Layout.PIPELINE_NAME}))
        jar.writestr(Layout.PIPELINE_PATH, MessageToJson(pipeline))
        encoded = JobServiceHandle.encode_pipeline_options(options)
        jar.writestr(Layout.PIPELINE_OPTIONS_PATH, MessageToJson(encoded))
        if servers:
            jar.writestr(_SERVERS, servers)


def loopback_servers(jar: Path) -> bytes:
    """Beam's class that opens ports for the Python worker, mended to open them on loopback alone.

    Those ports have no authentication. Beam picks a loopback `address` for each, but then calls
    `forPort(address.getPort())`, which listens everywhere. No setting changes that, and compiling
    would need a JDK, so this rewrites the one call to `forAddress(address)`.
    """
    try:
        with zipfile.ZipFile(jar) as archive:
            code = archive.read(_SERVERS)
        constants, end = _constants(code)
        builder = constants.index(b"\7" + _u2(constants.index(_utf8(_BUILDER))))
        # aload_1, invokevirtual getPort, invokestatic forPort
        [call] = (
            found
            for found in re.finditer(rb"\x2b\xb6..\xb8(..)", code, re.DOTALL)
            if constants[int.from_bytes(found[1])].startswith(b"\x0a" + _u2(builder))
        )
    except (zipfile.BadZipFile, LookupError, ValueError):
        raise UserError(f"{jar} is not the Flink job server jar of this version of Beam") from None
    first = len(constants)
    added = [
        _utf8(b"forAddress"),
        _utf8(b"(Ljava/net/SocketAddress;)L" + _BUILDER + b";"),
        b"\x0c" + _u2(first) + _u2(first + 1),  # the name and type
        b"\x0a" + _u2(builder) + _u2(first + 2),  # the method
    ]
    mended = b"\x2b\0\0\0\xb8" + _u2(first + 3)  # no-ops keep every offset in place
    head = [code[:8], _u2(first + len(added)), code[10:end], *added]
    return b"".join([*head, code[end : call.start()], mended, code[call.end() :]])


def _constants(code: bytes) -> tuple[list[bytes], int]:
    """A class file's constant pool, which counts from 1, and where it ends."""
    constants, at = [b""], 10
    while len(constants) < int.from_bytes(code[8:10]):
        tag = code[at]
        if tag == 1:
            size = 2 + int.from_bytes(code[at + 1 : at + 3])
        else:
            size = 8 if tag in (5, 6) else _CONSTANT_BYTES[tag]
        constants += [code[at : at + 1 + size], *([b""] if tag in (5, 6) else [])]
        at += 1 + size
    return constants, at


def _u2(number: int) -> bytes:
    return struct.pack(">H", number)


def _utf8(text: bytes) -> bytes:
    return b"\1" + _u2(len(text)) + text
